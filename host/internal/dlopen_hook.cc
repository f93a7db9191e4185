#include "tenon/host/internal/dlopen_hook.h"

#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <map>
#include <span>

// dlopen chooses its search path by the return address. So this function calls the hook and then
// jumps to dlopen, which C++ cannot guarantee.
asm(R"(
  .pushsection .text
  .type TenonDlopenTrampoline, @function
TenonDlopenTrampoline:
  .cfi_startproc
  endbr64
  mov (%rsp), %rdx
  push %rsi
  .cfi_adjust_cfa_offset 8
  call TenonRunDlopenHook
  pop %rsi
  .cfi_adjust_cfa_offset -8
  mov %rax, %rdi
  jmp *dlopen@GOTPCREL(%rip)
  .cfi_endproc
  .size TenonDlopenTrampoline, . - TenonDlopenTrampoline
  .popsection
)");

namespace tenon::internal {
namespace {

constinit std::atomic<DlopenHook> installed_hook = nullptr;

}  // namespace

extern "C" {
[[gnu::visibility("hidden")]] void* TenonDlopenTrampoline(const char* name, int flags);

[[gnu::visibility("hidden"), gnu::used]] const char* TenonRunDlopenHook(
    const char* name, int flags, const void* caller_address) {
  return installed_hook.load()(name, flags, caller_address);
}
}

namespace {

template <class T>
T* ToPointer(uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

const Elf64_Phdr* FindSegment(const dl_phdr_info& module, uint32_t type) {
  for (const Elf64_Phdr& segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type == type) return &segment;
  }
  return nullptr;
}

// ld.so has made the whole pages of PT_GNU_RELRO read-only.
void WriteGotEntry(const dl_phdr_info& module, uintptr_t entry_address) {
  const auto page_size = static_cast<uintptr_t>(getpagesize());
  const uintptr_t page = entry_address / page_size * page_size;
  const Elf64_Phdr* relro = FindSegment(module, PT_GNU_RELRO);
  const bool is_read_only = relro != nullptr &&
                            page + page_size > module.dlpi_addr + relro->p_vaddr &&
                            page + page_size <= module.dlpi_addr + relro->p_vaddr + relro->p_memsz;
  if (is_read_only && mprotect(ToPointer<void>(page), page_size, PROT_READ | PROT_WRITE) != 0)
    return;
  *ToPointer<decltype(&TenonDlopenTrampoline)>(entry_address) = TenonDlopenTrampoline;
  if (is_read_only) mprotect(ToPointer<void>(page), page_size, PROT_READ);
}

void PatchModule(const dl_phdr_info& module) {
  const Elf64_Phdr* dynamic = FindSegment(module, PT_DYNAMIC);
  if (dynamic == nullptr) return;
  std::map<int64_t, uint64_t> tags;
  for (const auto* entry = ToPointer<Elf64_Dyn>(module.dlpi_addr + dynamic->p_vaddr);
       entry->d_tag != DT_NULL; ++entry)
    tags[entry->d_tag] = entry->d_un.d_val;
  // ld.so relocates these addresses in place only if the dynamic section is writable.
  const auto get_address = [&](int64_t tag) {
    return tags[tag] < module.dlpi_addr ? module.dlpi_addr + tags[tag] : tags[tag];
  };
  const auto* symbols = ToPointer<Elf64_Sym>(get_address(DT_SYMTAB));
  const char* strings = ToPointer<char>(get_address(DT_STRTAB));
  for (const auto& [table_tag, size_tag] :
       {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)}) {
    for (const Elf64_Rela& relocation : std::span(ToPointer<Elf64_Rela>(get_address(table_tag)),
                                                  tags[size_tag] / sizeof(Elf64_Rela))) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      if (std::strcmp(strings + symbols[ELF64_R_SYM(relocation.r_info)].st_name, "dlopen") == 0)
        WriteGotEntry(module, module.dlpi_addr + relocation.r_offset);
    }
  }
}

}  // namespace

void InstallDlopenHook(const std::string& first_library, DlopenHook hook) {
  installed_hook = hook;
  const std::string* pending_name = &first_library;  // Null once that library has been visited.
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* argument) {
        const std::string*& name = *static_cast<const std::string**>(argument);
        if (name == nullptr) {
          PatchModule(*module);
        } else if (*name == module->dlpi_name) {
          name = nullptr;
        }
        return 0;
      },
      static_cast<void*>(&pending_name));
}

}  // namespace tenon::internal
