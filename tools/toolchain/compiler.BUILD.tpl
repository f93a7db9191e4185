load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

TOOLS = ["ar", "cpp", "dwp", "gcc", "gcov", "ld", "llvm-cov", "nm", "objcopy", "objdump", "strip"]

cc_toolchain_config(
    name = "config",
    abi_libc_version = "local",
    abi_version = "local",
    compile_flags = [
        "-Wall",
        "-Wextra",
        "-Werror",
        "-Wno-missing-field-initializers",
        "-fno-omit-frame-pointer",
        "-fno-plt",
        "-fno-semantic-interposition",
        "-fstack-protector",
    ],
    compiler = "gcc",
    cpu = "k8",
    cxx_builtin_include_directories = ["%{prefix}/lib/gcc", "%{prefix}/%{triple}"],
    cxx_flags = ["-std=c++20"],
    dbg_compile_flags = ["-g"],
    host_system_name = "local",
    link_flags = ["-Wl,-z,relro,-z,now", "-Wl,--as-needed"],
    link_libs = ["-lstdc++", "-lm", "-ldl", "-pthread"],
    opt_compile_flags = ["-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"],
    opt_link_flags = ["-Wl,--gc-sections"],
    supports_start_end_lib = False,
    target_libc = "local",
    target_system_name = "local",
    tool_paths = {tool: "%{prefix}/bin/%{triple}-" + tool for tool in TOOLS},
    toolchain_identifier = "conda-gcc",
    unfiltered_compile_flags = ["-fno-canonical-system-headers"],
)

# The package list is an input of every action, so a new compiler or library rebuilds everything.
PACKAGES = "//:packages.txt"

cc_toolchain(
    name = "cc",
    all_files = PACKAGES,
    ar_files = PACKAGES,
    as_files = PACKAGES,
    compiler_files = PACKAGES,
    dwp_files = PACKAGES,
    linker_files = PACKAGES,
    objcopy_files = PACKAGES,
    strip_files = PACKAGES,
    supports_param_files = True,
    toolchain_config = ":config",
)

toolchain(
    name = "toolchain",
    toolchain = ":cc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
