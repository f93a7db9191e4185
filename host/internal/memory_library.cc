#include "tenon/host/internal/memory_library.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "tenon/host/internal/errors.h"

namespace tenon::internal {
namespace {

struct Headers {
  Elf64_Ehdr file;
  Elf64_Phdr segments[3];
};

// One segment holds the whole image, so offsets are addresses too.
Headers MakeHeaders(uint64_t dynamic_section, uint64_t size) {
  const auto segment = [size](uint32_t type, uint64_t start, uint64_t alignment) {
    return Elf64_Phdr{.p_type = type,
                      .p_flags = PF_R | PF_W,
                      .p_offset = start,
                      .p_vaddr = start,
                      .p_filesz = size - start,
                      .p_memsz = size - start,
                      .p_align = alignment};
  };
  return {{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
           .e_type = ET_DYN,
           .e_machine = EM_X86_64,
           .e_version = EV_CURRENT,
           .e_phoff = offsetof(Headers, segments),
           .e_ehsize = sizeof(Elf64_Ehdr),
           .e_phentsize = sizeof(Elf64_Phdr),
           .e_phnum = 3,
           .e_shentsize = sizeof(Elf64_Shdr)},
          {segment(PT_LOAD, 0, 4096),
           segment(PT_DYNAMIC, dynamic_section, 8),
           // Without this, the loader makes every stack executable.
           {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}}};
}

// Returns where the table starts.
template <class Table>
uint64_t Append(std::string& image, const Table& table) {
  const uint64_t start = (image.size() + 7) / 8 * 8;
  image.resize(start);
  image.append(reinterpret_cast<const char*>(table.data()), table.size() * sizeof table[0]);
  return start;
}

// The symbol hash function of the System V ABI.
uint32_t ComputeElfHash(const std::string& name) {
  uint32_t hash = 0;
  for (const unsigned char byte : name) {
    hash = (hash << 4) + byte;
    hash = (hash ^ (hash >> 24 & 0xF0)) & 0x0FFFFFFF;
  }
  return hash;
}

std::string MakeImage(const MemoryLibrary::Contents& contents) {
  std::string strings(1, '\0');
  const auto add_string = [&strings](const std::string& text) {
    const auto start = static_cast<uint32_t>(strings.size());
    strings.append(text.c_str(), text.size() + 1);
    return start;
  };
  std::vector<Elf64_Dyn> dynamic;
  const auto add_tag = [&dynamic](int64_t tag, uint64_t value) {
    dynamic.push_back({tag, {value}});
  };
  if (!contents.soname.empty()) add_tag(DT_SONAME, add_string(contents.soname));
  if (!contents.runpath.empty()) add_tag(DT_RUNPATH, add_string(contents.runpath));
  if (!contents.rpath.empty()) add_tag(DT_RPATH, add_string(contents.rpath));
  for (const std::string& library : contents.needed) add_tag(DT_NEEDED, add_string(library));

  // DT_HASH is the bucket count, the symbol count, the buckets, and one chain link per symbol.
  const auto symbol_count = static_cast<uint32_t>(contents.symbols.size() + 1);
  std::vector<uint32_t> hash_table(2 + size_t{symbol_count}, STN_UNDEF);
  hash_table[0] = hash_table[1] = symbol_count;
  hash_table.push_back(STN_UNDEF);
  std::vector<Elf64_Sym> symbols(1);
  for (const auto& [name, address] : contents.symbols) {
    uint32_t& bucket = hash_table[2 + ComputeElfHash(name) % symbol_count];
    hash_table.push_back(std::exchange(bucket, symbols.size()));
    symbols.push_back({.st_name = add_string(name),
                       .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE),
                       .st_shndx = SHN_ABS,
                       .st_value = reinterpret_cast<uintptr_t>(address)});
  }

  std::string image(sizeof(Headers), '\0');
  if (contents.initializer != nullptr) {
    add_tag(DT_INIT_ARRAY, Append(image, std::array{contents.initializer}));
    add_tag(DT_INIT_ARRAYSZ, sizeof contents.initializer);
    add_tag(DT_FLAGS_1, DF_1_INITFIRST);
  }
  add_tag(DT_HASH, Append(image, hash_table));
  add_tag(DT_SYMTAB, Append(image, symbols));
  add_tag(DT_SYMENT, sizeof(Elf64_Sym));
  add_tag(DT_STRTAB, Append(image, strings));
  add_tag(DT_STRSZ, strings.size());
  add_tag(DT_NULL, 0);
  const uint64_t dynamic_section = Append(image, dynamic);
  const Headers headers = MakeHeaders(dynamic_section, image.size());
  std::memcpy(image.data(), &headers, sizeof headers);
  return image;
}

}  // namespace

// The path has the process's number, since to a debugger "self" is the debugger.
MemoryLibrary::MemoryLibrary(int descriptor) : descriptor_(descriptor) {
  std::error_code error;
  path_ = absl::StrCat("/proc/", std::filesystem::read_symlink("/proc/self", error).string(),
                       "/fd/", descriptor);
}

MemoryLibrary::~MemoryLibrary() {
  if (descriptor_ >= 0 && FindLoadedLibrary(path_) == nullptr) close(descriptor_);
}

absl::StatusOr<MemoryLibrary> MemoryLibrary::Create(const Contents& contents) {
  const std::string image = MakeImage(contents);
  const int descriptor = memfd_create("tenon", MFD_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot create a file in memory");
  MemoryLibrary library(descriptor);
  if (write(descriptor, image.data(), image.size()) != std::ssize(image))
    return absl::ErrnoToStatus(errno, "cannot write a file in memory");
  return library;
}

absl::StatusOr<void*> OpenLibrary(const std::string& path, int flags) {
  // dlopen is declared noexcept, so in a direct call an exception from a static initializer would
  // call std::terminate.
  void* (*const volatile call_dlopen)(const char*, int) = dlopen;
  void* library = call_dlopen(path.c_str(), flags);
  if (library == nullptr) return FailedPrecondition(dlerror());
  return library;
}

void* FindLoadedLibrary(const std::string& name) {
  void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library != nullptr) dlclose(library);
  return library;
}

}  // namespace tenon::internal
