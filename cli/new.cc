#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <ranges>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "tenon/cli/commands.h"
#include "tenon/cli/terminal.h"
#include "tenon/kernel_api/device_type.h"
#include "tenon/kernel_api/status_macros.h"
#include "tenon/version.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

// The plugin's file is named after the type, and so are files of its build.
constexpr size_t kMaxTypeLength = 64;

struct Template {
  std::string_view file;
  std::string_view text;
};

constexpr Template kTemplates[] = {
    {
        ".bazelrc",
#include "tenon/cli/project/bazelrc.tpl.text"
    },
    {".bazelversion", "7.7.1\n"},
    {".gitignore", "/bazel-*\n/build/\n"},
    {
        "BUILD.bazel",
#include "tenon/cli/project/BUILD.bazel.tpl.text"
    },
    {
        "CMakeLists.txt",
#include "tenon/cli/project/CMakeLists.txt.tpl.text"
    },
    {
        "README.md",
#include "tenon/cli/project/README.md.tpl.text"
    },
    {
        "WORKSPACE",
#include "tenon/cli/project/WORKSPACE.tpl.text"
    },
    {
        "backend.cc",
#include "tenon/cli/project/backend.cc.tpl.text"
    },
    {
        "tenon.bzl",
#include "tenon/tools/exported/tenon.bzl.text"
    },
};

// The last name of the folder, even if it is written "." or "acme/".
std::string NameOf(const fs::path& folder) {
  const fs::path path = fs::absolute(folder).lexically_normal();
  return path.has_filename() ? path.filename() : path.parent_path().filename();
}

absl::StatusOr<std::string> ChooseDeviceType(const NewOptions& options) {
  const std::string name = options.device_type ? *options.device_type : NameOf(options.folder);
  std::string type =
      absl::StrReplaceAll(absl::AsciiStrToUpper(name), {{"-", "_"}, {".", "_"}, {" ", "_"}});
  const auto refuse = [&](std::string_view reason) {
    return absl::InvalidArgumentError(absl::StrCat("'", name, "' cannot be a device type: ", reason,
                                                   ". Choose one, as in --type ACME."));
  };
  if (!plugin::IsDeviceType(type))
    return refuse("TensorFlow allows only the letters A to Z, and underscores after the first");
  if (type.size() > kMaxTypeLength)
    return refuse(absl::StrCat("it has more than ", kMaxTypeLength, " characters"));
  if (plugin::IsReservedDeviceType(type) || type == "GPU")
    return refuse(absl::StrCat(type, " is TensorFlow's own"));
  if (type == "EIGEN" || type == "VULKAN")
    return refuse(absl::StrCat(type, " belongs to a bundled plugin"));
  return type;
}

absl::Status CheckVacant(const fs::path& folder) {
  if (fs::exists(fs::symlink_status(folder)) && !fs::is_directory(folder))
    return absl::AlreadyExistsError(absl::StrCat(folder.string(), " is not a folder"));
  std::vector<std::string_view> taken;
  for (const Template& entry : kTemplates) {
    if (fs::exists(fs::symlink_status(folder / entry.file))) taken.push_back(entry.file);
  }
  if (taken.empty()) return absl::OkStatus();
  return absl::AlreadyExistsError(absl::StrCat(
      folder.string(), " already has ", absl::StrJoin(taken, ", "), ", so nothing was written"));
}

// Adds to `made` each file and folder that it creates.
void Write(const fs::path& folder, const std::string& type, std::vector<fs::path>& made) {
  fs::path ancestor;
  for (const fs::path& name : folder) {
    ancestor /= name;
    if (fs::create_directory(ancestor)) made.push_back(ancestor);
  }
  for (const Template& entry : kTemplates) {
    const std::string text = absl::StrReplaceAll(
        entry.text,
        {{"%{name}", absl::AsciiStrToLower(type)}, {"%{type}", type}, {"%{version}", TN_VERSION}});
    const fs::path path = folder / entry.file;
    if (std::FILE* file = std::fopen(path.c_str(), "wx")) {
      made.push_back(path);
      const bool is_written = std::fputs(text.c_str(), file) != EOF;
      if (std::fclose(file) == 0 && is_written) continue;
    }
    throw fs::filesystem_error("write", path, std::error_code(errno, std::generic_category()));
  }
}

// Returns the device type.
absl::StatusOr<std::string> CreateProject(const NewOptions& options) {
  if (options.folder.empty()) return absl::InvalidArgumentError("the folder's name is empty");
  std::vector<fs::path> made;
  try {
    TN_ASSIGN_OR_RETURN(std::string type, ChooseDeviceType(options));
    TN_RETURN_IF_ERROR(CheckVacant(options.folder));
    Write(options.folder, type, made);
    return type;
  } catch (const fs::filesystem_error& error) {
    std::error_code ignored;
    for (const fs::path& path : made | std::views::reverse) fs::remove(path, ignored);
    return absl::UnknownError(
        absl::StrCat("cannot create ", error.path1().string(), ": ", error.code().message()));
  }
}

// The commands work as printed, even if this program is not on PATH.
void PrintNextSteps(const std::string& name, const std::string& type, std::string_view program) {
  const auto word = [](const fs::path& path) {
    return Printable(conformance::ShellWord(path.string()));
  };
  const fs::path folder = name.starts_with('-') ? "./" + name : name;
  const fs::path build = folder / "build";
  std::cout << "Wrote a plugin for devices of type " << type << ". To build and test it:\n\n"
            << "  cmake -S " << word(folder) << " -B " << word(build)
            << " -DTenon_DIR=" << word(InstalledPaths().at("cmake")) << '\n'
            << "  cmake --build " << word(build) << '\n'
            << "  " << word(program) << " conform "
            << word(build / absl::StrCat("lib", absl::AsciiStrToLower(type), ".so")) << '\n';
}

}  // namespace

ExitStatus New(const NewOptions& options, std::string_view program) {
  const absl::StatusOr<std::string> type = CreateProject(options);
  if (!type.ok()) return Refuse(type.status().message());
  PrintNextSteps(options.folder, *type, program);
  return kGood;
}

}  // namespace tenon::cli
