load("//tools:cc.bzl", "tenon_library", "tenon_plugin", "tenon_test")

package(default_testonly = True)

tenon_plugin(
    name = "libunruly.so",
    srcs = ["unruly_plugin.cc"],
    linkopts = ["-Wl,--wrap=dlsym"],
    deps = ["//examples/scalar:backend"],
)

tenon_library(
    name = "harness",
    hdrs = ["harness.h"],
    deps = [
        "//testing/runner",
        "//tools:test_support",
        "@conda//:json",
    ],
)

tenon_test(
    name = "runner_test",
    size = "medium",
    srcs = [
        "coverage_test.cc",
        "isolation_test.cc",
        "lists_test.cc",
        "memory_test.cc",
        "options_test.cc",
    ],
    plugins = {
        "HANDLES": "//host/test_plugins:libhandles.so",
        "LIMITED_MEMORY": "//host/test_plugins:liblimited_memory.so",
        "UNRULY": ":libunruly.so",
    },
    tags = ["no-sanitizer"],  # Its cases crash on purpose.
    deps = [":harness"],
)

tenon_test(
    name = "in_process_test",
    plugins = {"UNRULY": ":libunruly.so"},
    deps = [":harness"],
)
