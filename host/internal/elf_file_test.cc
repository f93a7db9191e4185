#include "tenon/host/internal/elf_file.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <fstream>

#include "absl/algorithm/container.h"
#include "tenon/tools/test_support.h"

namespace tenon::internal {
namespace {

namespace fs = std::filesystem;

TEST_CASE("a shared object's needs and exports are read") {
  ElfFile file = Must(ReadElfFile(TestFile("PLAIN_C")));
  std::ranges::sort(file.exports, {}, &ElfFile::Symbol::name);
  REQUIRE(file.exports.size() == 2);
  CHECK(file.exports[0].name == "SE_InitPlugin");
  CHECK(file.exports[1].name == "TF_InitKernel");
  CHECK(absl::c_linear_search(file.needed, "libc.so.6"));
  CHECK(absl::c_linear_search(file.versions, "GLIBC_2.2.5"));
  CHECK(std::ranges::count(file.imports, "dladdr", &ElfFile::Symbol::name) == 1);
}

TEST_CASE("damage to any word of a shared object is survived") {
  const fs::path path = fs::path(TestFile("TEST_TMPDIR")) / "damaged.so";
  fs::copy_file(TestFile("PLAIN_C"), path);
  fs::permissions(path, fs::perms::owner_write, fs::perm_options::add);
  std::fstream stream(path, std::ios::in | std::ios::out | std::ios::binary);
  int refusals = 0;
  for (std::streamoff at = 0; at + 4 <= static_cast<std::streamoff>(fs::file_size(path)); at += 4) {
    char word[4];
    stream.seekg(at).read(word, 4);
    stream.seekp(at).write("\xff\xff\xff\xff", 4).flush();
    refusals += ReadElfFile(path).status().message().ends_with("is damaged") ? 1 : 0;
    stream.seekp(at).write(word, 4).flush();
  }
  CHECK(refusals > 20);
  Must(ReadElfFile(path));
}

}  // namespace
}  // namespace tenon::internal
