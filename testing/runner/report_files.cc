#include "tenon/testing/runner/report_files.h"

#include <elf.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "tenon/kernel_api/status_macros.h"
#include "tenon/testing/formats/files.h"

namespace tenon::conformance {
namespace {

namespace fs = std::filesystem;

constexpr struct {
  std::string Options::* file;
  std::string (*format)(std::span<const Report>);
} kKinds[] = {
    {&Options::junit, FormatJUnit}, {&Options::json, FormatJson}, {&Options::html, FormatHtml}};

absl::Status CannotWrite(const std::string& file) {
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", file));
}

fs::path Identity(const std::string& file) {
  std::error_code error;
  const fs::path path = fs::weakly_canonical(fs::absolute(file, error), error);
  return error ? fs::path(file) : path;
}

absl::Status CheckWritable(const std::string& file) {
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  // Opening a pipe would end its reader's input.
  if (fs::is_fifo(status))
    return access(file.c_str(), W_OK) == 0 ? absl::OkStatus() : CannotWrite(file);
  if (!std::ofstream(file, std::ios::app)) return CannotWrite(file);
  if (!fs::exists(status)) fs::remove(Identity(file), error);

  // As after `--json a.so b.so`.
  std::string magic(SELFMAG, '\0');
  if (fs::is_regular_file(status)) std::ifstream(file).read(magic.data(), SELFMAG);
  if (magic != ELFMAG) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("a report would overwrite ", file, ", which is a plugin or a program"));
}

}  // namespace

absl::Status CheckReportFiles(const Options& options) {
  std::set<fs::path> taken = {Identity(options.require), Identity(options.known_failures)};
  for (const auto& kind : kKinds) {
    const std::string& file = options.*kind.file;
    if (file.empty()) continue;
    if (!taken.insert(Identity(file)).second)
      return absl::InvalidArgumentError(absl::StrCat(file, " is named for two purposes"));
    TN_RETURN_IF_ERROR(CheckWritable(file));
  }
  return absl::OkStatus();
}

absl::Status WriteReportFiles(const Options& options, std::span<const Report> reports) {
  absl::Status status;
  for (const auto& kind : kKinds) {
    const std::string& file = options.*kind.file;
    if (!file.empty() && !(std::ofstream(file) << kind.format(reports) << std::flush))
      status.Update(CannotWrite(file));
  }
  return status;
}

}  // namespace tenon::conformance
