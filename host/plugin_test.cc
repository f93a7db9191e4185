#include "tenon/host/plugin.h"

#include <sys/stat.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tenon/host/inspection.h"
#include "tenon/host/op.h"
#include "tenon/kernel_api/c/bind.h"
#include "tenon/tools/test_support.h"

namespace tenon {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

fs::path FreshPath() {
  static int count = 0;
  return fs::path(TestFile("TEST_TMPDIR")) / absl::StrCat("plugin", count++, ".so");
}

fs::path CopyOf(const char* plugin, const fs::path& path = FreshPath()) {
  fs::copy_file(TestFile(plugin), path);
  fs::permissions(path, fs::perms::owner_write, fs::perm_options::add);
  return path;
}

fs::path Broken(const std::string& fault, const char* type = "BROKEN") {
  setenv("TENON_TEST_FAULT", fault.c_str(), 1);
  setenv("TENON_TEST_TYPE", type, 1);
  return CopyOf("BROKEN");
}

void CheckRefused(const fs::path& file, const std::string& cause) {
  const size_t plugins = LoadedPlugins().size();
  const std::string error = ErrorOf(LoadPlugin(file));
  CHECK_THAT(error, ContainsSubstring(file.string()) && ContainsSubstring(cause));
  CHECK(ErrorOf(LoadPlugin(file)) == error);
  CHECK(LoadedPlugins().size() == plugins);
  CHECK(ErrorOf(RunOp("OpOfBROKEN", {})) == "NOT_FOUND: no op is named 'OpOfBROKEN'");
}

// Each kernel as OP/DEVICE_TYPE/IS_SELECTABLE.
std::string DescribeKernels(const Plugin& plugin) {
  return absl::StrJoin(plugin.kernels(), " ", [](std::string* text, const KernelInfo& kernel) {
    absl::StrAppend(text, kernel.op, "/", kernel.device_type, "/", kernel.is_selectable ? 1 : 0);
  });
}

TEST_CASE("the host exports every function that a plugin binds") {
#define TN_CHECK_EXPORT(name) CHECK(dlsym(RTLD_DEFAULT, #name) != nullptr);
  TN_HOST_FUNCTIONS(TN_CHECK_EXPORT)
}

TEST_CASE("a file that is no shared object is refused") {
  CheckRefused(FreshPath(), "No such file");
  CheckRefused(TestFile("TEST_TMPDIR"), "not a regular file");
  const fs::path pipe = FreshPath();
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  CheckRefused(pipe, "not a regular file");
  for (const char* text : {"", "INPUT(-lplugin)\n"}) {
    const fs::path file = FreshPath();
    std::ofstream(file) << text;
    CheckRefused(file, "not an ELF shared object");
  }
}

TEST_CASE("a truncated plugin is refused, wherever it is cut") {
  const uintmax_t size = fs::file_size(TestFile("BROKEN"));
  for (const uintmax_t cut : {uintmax_t{10}, uintmax_t{100}, uintmax_t{5000}, size / 2, size - 1}) {
    const fs::path file = CopyOf("BROKEN");
    fs::resize_file(file, cut);
    CheckRefused(file, "truncated");
  }
}

TEST_CASE("a missing entry point or symbol is named") {
  CheckRefused(TestFile("HOST"), "SE_InitPlugin");
  CheckRefused(TestFile("UNRESOLVED_SYMBOL"), "NoSuchFunction");
}

TEST_CASE("a plugin needs no TF_InitKernel") {
  setenv("TENON_TEST_FAULT", "", 1);
  setenv("TENON_TEST_TYPE", "BARE", 1);
  Device& device = TestDevice("NO_INIT_KERNEL");
  const Tensor<float> value = Must(Tensor<float>::Create(&device, {2}, {1, 2}));
  CHECK(Must(value.ToVector()) == std::vector{1.0F, 2.0F});
  CHECK(IsMissingKernel(Variable<float>::Create(device, value).status()));
}

TEST_CASE("a plugin with only kernels loads, lists them and has no device") {
  setenv("TENON_TEST_FAULT", "", 1);
  for (int copy = 0; copy < 2; ++copy) {
    Plugin* plugin = Must(LoadPlugin(CopyOf("KERNELS_ONLY")));
    CHECK(plugin->device_count() == 0);
    CHECK_THAT(ErrorOf(plugin->device(0)), ContainsSubstring("has no device"));
    CHECK(DescribeKernels(*plugin) == "OwnOp/CPU/0 Conv2D/CPU/0");
  }
  CHECK_THAT(ErrorOf(FindDevice("")), ContainsSubstring("there is no"));
}

TEST_CASE("a plugin lists its kernels for unknown ops and other device types") {
  setenv("TENON_TEST_FAULT", "", 1);
  setenv("TENON_TEST_TYPE", "XPU", 1);
  CHECK(DescribeKernels(*Must(LoadPlugin(CopyOf("NEEDS_PYWRAP")))) ==
        "Version/XPU/1 AddVariants/XPU/1 Conv2D/XPU/1 Version/CPU/0");
}

TEST_CASE("an exception or a call of an unavailable function fails the load") {
  setenv("TENON_TEST_FAULT", "throws", 1);
  CheckRefused(CopyOf("KERNELS_ONLY"), "TF_InitKernel threw an exception: no driver");
  setenv("TENON_TEST_FAULT", "eager-api", 1);
  setenv("TENON_TEST_TYPE", "EAGER", 1);
  CheckRefused(CopyOf("NEEDS_PYWRAP"), "TF_InitKernel called TFE_DeleteContext");
}

TEST_CASE("an overrun is measured against the TensorFlow that the plugin was built for") {
  const auto find_overruns = [](const char* fault, const char* type) {
    return FindOverruns(*Must(Must(LoadPlugin(Broken(fault, type)))->device(0)));
  };
  CHECK(find_overruns("executor-of-2.22", "RECENT").empty());
  CHECK(find_overruns("long-executor", "FUTURE") ==
        std::vector<std::string_view>{"SP_StreamExecutor"});
}

TEST_CASE("a plugin's own refusal is no missing kernel, whatever its words") {
  CHECK_FALSE(IsMissingKernel(absl::UnimplementedError("the device has no kernel for float32")));
}

TEST_CASE("a null callback is named") {
  CheckRefused(Broken(absl::StrCat("null-executor-", offsetof(SP_StreamExecutor, allocate))),
               "SP_StreamExecutor.allocate is null");
  CheckRefused(Broken(absl::StrCat("null-executor-", offsetof(SP_StreamExecutor, memcpy_dtod))),
               "SP_StreamExecutor.memcpy_dtod is null");
  for (size_t offset = offsetof(SP_PlatformFns, get_device_count);
       offset < offsetof(SP_PlatformFns, create_timer_fns); offset += 8) {
    CheckRefused(Broken(absl::StrCat("null-platform-", offset)), "the callback SP_PlatformFns.");
  }
  Must(LoadPlugin(Broken(absl::StrCat("null-platform-", offsetof(SP_PlatformFns, create_timer_fns)),
                         "TIMELESS")));
}

TEST_CASE("with any one executor callback null, a plugin is refused or works") {
  std::string type = "SPARSE";
  for (size_t offset = offsetof(SP_StreamExecutor, allocate);
       offset < SP_STREAMEXECUTOR_STRUCT_SIZE; offset += 8) {
    CAPTURE(offset);
    const absl::StatusOr<Plugin*> plugin =
        LoadPlugin(Broken(absl::StrCat("null-executor-", offset), (type += '_').c_str()));
    if (!plugin.ok()) {
      CHECK_THAT(ErrorOf(plugin), ContainsSubstring("the callback SP_StreamExecutor."));
      continue;
    }
    Device& device = *Must((*plugin)->device(0));
    const auto variable =
        Must(Variable<float>::Create(device, Must(Tensor<float>::Create(kHost, {2}, {1, 2}))));
    variable.EnableCopyOnRead();
    CHECK(ValuesOf(variable) == std::vector{1.0F, 2.0F});
    device.ReleaseCachedMemory();
  }
}

TEST_CASE("versions and sizes are checked") {
  CheckRefused(Broken("version"), "ABI version 1.0");
  CheckRefused(Broken("zero-size"), "SP_StreamExecutor.struct_size is 0");
  CheckRefused(Broken("short-executor"), "synchronize_all_activity is null");
  Must(LoadPlugin(Broken("long-executor", "NEWER")));
}

TEST_CASE("a plugin's own mistakes leave nothing registered") {
  CheckRefused(Broken("init-fails"), "SE_InitPlugin failed: no licence");
  CheckRefused(Broken("", "lower"), "'lower', which does not match");
  CheckRefused(Broken("kernel-twice"),
               "the AssignVariableOp kernel for BROKEN, dtype=float32 is registered twice");
  CheckRefused(Broken("bad-spec"), "'flaot' is neither a dtype nor a type attribute");
  CheckRefused(Broken("redefines"),
               "op ReadVariableOp is already defined, and differently, by the host");
}

TEST_CASE("a plugin that gives up half way through its kernels has no devices") {
  Must(LoadPlugin(Broken("gives-up", "QUITTER")));
  CHECK_THAT(ErrorOf(FindDevice("QUITTER")), ContainsSubstring("0 devices; no firmware"));
}

TEST_CASE("a file loads once, and a device type belongs to one file") {
  const fs::path file = Broken("", "ONLY");
  Plugin* plugin = Must(LoadPlugin(file));
  const fs::path link = FreshPath();
  fs::create_symlink(file, link);
  CHECK(Must(LoadPlugin(link)) == plugin);
  CheckRefused(Broken("", "ONLY"),
               "its device type ONLY is taken by " + fs::canonical(file).string());

  CHECK(Must(FindDevice("ONLY:0")) == Must(plugin->device(0)));
  CHECK(Must(FindDevice("only"))->name() == "ONLY:0");
  CHECK(ErrorOf(FindDevice("ONLY:1")) == "NOT_FOUND: there is no ONLY:1: the plugin has 1 device");
  CHECK_THAT(ErrorOf(FindDevice("OTHER:0")),
             ContainsSubstring("the loaded types are") && ContainsSubstring("ONLY"));
  CHECK_THAT(ErrorOf(FindDevice("ONLY:x")), ContainsSubstring("not a device name"));
}

TEST_CASE("TENON_PLUGIN_PATH loads what it can, and never the working directory") {
  const fs::path folder = FreshPath();
  fs::create_directory(folder);
  std::ofstream(folder / "a.so") << "text";
  std::ofstream(folder / "README.md") << "text";
  fs::rename(Broken("", "LISTED"), folder / "b.so");
  const fs::path previous = fs::current_path();
  fs::current_path(folder);
  setenv("TENON_PLUGIN_PATH", "::", 1);
  CHECK(LoadPluginsFromEnvironment().empty());
  fs::current_path(previous);
  CHECK_FALSE(FindDevice("LISTED").ok());

  setenv("TENON_PLUGIN_PATH", absl::StrCat("/no/such.so:", folder.string()).c_str(), 1);
  const std::vector<absl::Status> errors = LoadPluginsFromEnvironment();
  REQUIRE(errors.size() == 2);
  CHECK_THAT(ErrorOf(errors[0]), ContainsSubstring("/no/such.so"));
  CHECK_THAT(ErrorOf(errors[1]), ContainsSubstring("a.so"));
  CHECK(FindDevice("LISTED").ok());
}

}  // namespace
}  // namespace tenon
