#include "tenon/host/internal/elf_file.h"

#include <elf.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <map>
#include <string_view>
#include <system_error>

#include "tenon/host/internal/errors.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::internal {
namespace {

absl::Status Damaged(std::string_view part) {
  return absl::DataLossError(absl::StrCat("its ", part, " is damaged"));
}

// Goes by segments, as the dynamic loader does, and trusts no offset or count.
class Reader {
 public:
  Reader(std::ifstream& stream, uint64_t size) : stream_(stream), size_(size) {}

  absl::StatusOr<ElfFile> Read() {
    TN_RETURN_IF_ERROR(ReadSegments());
    TN_RETURN_IF_ERROR(ReadDynamicSection());
    TN_RETURN_IF_ERROR(ReadSymbols());
    TN_RETURN_IF_ERROR(ReadVersions());
    return std::move(file_);
  }

 private:
  bool Fits(uint64_t offset, uint64_t bytes) const {
    return offset <= size_ && bytes <= size_ - offset;
  }

  bool Copy(uint64_t offset, void* dest, uint64_t bytes) {
    return Fits(offset, bytes) &&
           stream_.seekg(static_cast<std::streamoff>(offset))
               .read(static_cast<char*>(dest), static_cast<std::streamsize>(bytes));
  }

  // The items that would be at `address` once the file is loaded.
  template <class Item>
  absl::StatusOr<std::vector<Item>> Items(std::string_view part, uint64_t address, uint64_t count) {
    for (const Elf64_Phdr& segment : segments_) {
      const uint64_t start = address - segment.p_vaddr;
      if (segment.p_type != PT_LOAD || start > segment.p_filesz ||
          count > (segment.p_filesz - start) / sizeof(Item))
        continue;
      std::vector<Item> items(count);
      if (Copy(segment.p_offset + start, items.data(), count * sizeof(Item))) return items;
    }
    return Damaged(part);
  }

  template <class Item>
  absl::StatusOr<Item> One(std::string_view part, uint64_t address) {
    TN_ASSIGN_OR_RETURN(const std::vector<Item> items, Items<Item>(part, address, 1));
    return items.front();
  }

  absl::StatusOr<std::string> Text(uint64_t offset) {
    if (offset >= strings_.size()) return Damaged("string table");
    const size_t length = strnlen(&strings_[offset], strings_.size() - offset);
    if (length >= text_budget_) return Damaged("string table");
    text_budget_ -= length + 1;
    return std::string(&strings_[offset], length);
  }

  absl::Status ReadSegments() {
    Elf64_Ehdr header = {};
    Copy(0, &header, std::min<uint64_t>(size_, sizeof header));
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
      return InvalidArgument("it is not an ELF shared object");
    const auto truncated = [this] {
      return absl::DataLossError(absl::StrCat("it is truncated, at ", size_, " bytes"));
    };
    if (size_ < sizeof header) return truncated();
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
      return InvalidArgument("it is not built for x86-64");
    if (header.e_type != ET_DYN)
      return InvalidArgument("it is an ELF file, but not a shared object");
    if (header.e_phentsize != sizeof(Elf64_Phdr)) return Damaged("ELF header");

    segments_.resize(header.e_phnum);
    const auto fits = [this](const Elf64_Phdr& part) { return Fits(part.p_offset, part.p_filesz); };
    const bool is_whole =
        Fits(header.e_shoff, uint64_t{header.e_shnum} * header.e_shentsize) &&
        Copy(header.e_phoff, segments_.data(), segments_.size() * sizeof(Elf64_Phdr)) &&
        std::ranges::all_of(segments_, fits);
    return is_whole ? absl::OkStatus() : truncated();
  }

  absl::Status ReadDynamicSection() {
    const auto segment = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (segment == segments_.end()) return InvalidArgument("it has no dynamic section");
    TN_ASSIGN_OR_RETURN(auto entries, Items<Elf64_Dyn>("dynamic section", segment->p_vaddr,
                                                       segment->p_filesz / sizeof(Elf64_Dyn)));
    entries.erase(std::ranges::find(entries, DT_NULL, &Elf64_Dyn::d_tag), entries.end());
    for (const Elf64_Dyn& entry : entries) tags_[entry.d_tag] = entry.d_un.d_val;

    TN_ASSIGN_OR_RETURN(strings_, Items<char>("string table", tags_[DT_STRTAB], tags_[DT_STRSZ]));
    for (const auto& [tag, value] : entries) {
      if (tag == DT_NEEDED) {
        TN_ASSIGN_OR_RETURN(file_.needed.emplace_back(), Text(value.d_val));
      } else if (tag == DT_RUNPATH) {
        TN_ASSIGN_OR_RETURN(file_.runpath, Text(value.d_val));
      } else if (tag == DT_RPATH && !tags_.contains(DT_RUNPATH)) {
        TN_ASSIGN_OR_RETURN(file_.rpath, Text(value.d_val));
      }
    }
    return absl::OkStatus();
  }

  // Only a hash table tells how many symbols there are. In GNU's, the last chain ends with the
  // last.
  absl::StatusOr<uint64_t> CountSymbols() {
    constexpr std::string_view kPart = "hash table";
    if (tags_.contains(DT_HASH)) return One<uint32_t>(kPart, tags_[DT_HASH] + sizeof(uint32_t));
    struct Header {
      uint32_t buckets, first_symbol, filter_words, filter_shift;
    };
    TN_ASSIGN_OR_RETURN(const Header header, One<Header>(kPart, tags_[DT_GNU_HASH]));
    const uint64_t buckets =
        tags_[DT_GNU_HASH] + sizeof header + header.filter_words * sizeof(uint64_t);
    const uint64_t chains = buckets + header.buckets * sizeof(uint32_t);
    TN_ASSIGN_OR_RETURN(const auto starts, Items<uint32_t>(kPart, buckets, header.buckets));
    const uint64_t last_start = starts.empty() ? 0 : std::ranges::max(starts);
    if (last_start < header.first_symbol) return header.first_symbol;
    for (uint64_t i = last_start - header.first_symbol;; ++i) {
      TN_ASSIGN_OR_RETURN(const uint32_t hash, One<uint32_t>(kPart, chains + i * sizeof(uint32_t)));
      if (hash % 2 == 1) return header.first_symbol + i + 1;
    }
  }

  absl::Status ReadSymbols() {
    TN_ASSIGN_OR_RETURN(const uint64_t count, CountSymbols());
    TN_ASSIGN_OR_RETURN(const auto symbols,
                        Items<Elf64_Sym>("symbol table", tags_[DT_SYMTAB], count));
    for (const Elf64_Sym& symbol : symbols) {
      const int binding = ELF64_ST_BIND(symbol.st_info);
      if (binding == STB_LOCAL) continue;
      TN_ASSIGN_OR_RETURN(std::string name, Text(symbol.st_name));
      (symbol.st_shndx == SHN_UNDEF ? file_.imports : file_.exports)
          .push_back({std::move(name), binding == STB_WEAK, ELF64_ST_TYPE(symbol.st_info)});
    }
    return absl::OkStatus();
  }

  absl::Status ReadVersions() {
    constexpr std::string_view kPart = "version table";
    constexpr size_t kMaxVersions = 1 << 15;  // A symbol names its version in 15 bits.
    for (uint64_t at = tags_[DT_VERNEED]; at != 0;) {
      TN_ASSIGN_OR_RETURN(const auto library, One<Elf64_Verneed>(kPart, at));
      for (uint64_t item = at + library.vn_aux; item != 0;) {
        if (file_.versions.size() == kMaxVersions) return Damaged(kPart);
        TN_ASSIGN_OR_RETURN(const auto version, One<Elf64_Vernaux>(kPart, item));
        TN_ASSIGN_OR_RETURN(file_.versions.emplace_back(), Text(version.vna_name));
        item = version.vna_next == 0 ? 0 : item + version.vna_next;
      }
      at = library.vn_next == 0 ? 0 : at + library.vn_next;
    }
    return absl::OkStatus();
  }

  std::ifstream& stream_;
  const uint64_t size_;
  uint64_t text_budget_ = 4 * size_;  // Names may overlap, but not without end.
  std::vector<Elf64_Phdr> segments_;
  std::map<int64_t, uint64_t> tags_;
  std::vector<char> strings_;
  ElfFile file_;
};

}  // namespace

absl::StatusOr<ElfFile> ReadElfFile(const std::filesystem::path& file) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(file, error))
    return InvalidArgument("it is not a regular file");
  const uint64_t size = std::filesystem::file_size(file, error);
  std::ifstream stream(file, std::ios::binary);
  if (!stream) return absl::ErrnoToStatus(errno, "it cannot be read");
  return Reader(stream, size).Read();
}

}  // namespace tenon::internal
