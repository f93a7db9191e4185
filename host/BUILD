load("//tools:cc.bzl", "VULKAN_TEST_ENV", "tenon_library", "tenon_test")

tenon_library(
    name = "api",
    hdrs = glob(["*.h"]) + ["validation/validation.h"],
    visibility = [
        "//:__pkg__",
        "//session:__subpackages__",
    ],
    deps = [
        "//kernel_api:common",
        "//kernel_api/c",
        "@conda//:absl",
    ],
)

tenon_library(
    name = "internal",
    hdrs = glob(
        [
            "abi/*.h",
            "internal/*.h",
            "validation/*.h",
        ],
        exclude = ["validation/validation.h"],
    ),
    visibility = [
        "//benchmarks:__pkg__",
        "//docs:__pkg__",
        "//host/stress:__pkg__",
        "//session:__subpackages__",
        "//testing:__subpackages__",
    ],
    deps = [
        ":api",
        "//host/proto:headers",
        "//reference",
    ],
)

tenon_library(
    name = "tensorflow_api",
    hdrs = ["abi/tensorflow_api.h"],
    visibility = ["//host/test_plugins:__pkg__"],
    deps = ["//kernel_api/c"],
)

# One library for the whole process, since plugins and registries belong to it.
cc_binary(
    name = "libtenon.so",
    srcs = glob(
        [
            "*.cc",
            "abi/*.cc",
            "internal/*.cc",
            "validation/*.cc",
        ],
        exclude = ["**/*_test.cc"],
    ),
    linkopts = [
        "-Wl,-soname,libtenon.so",
        "-Wl,-Bsymbolic-functions",  # TensorFlow, in the same process, has the same C functions.
        "-Wl,--no-undefined",
    ],
    linkshared = True,
    visibility = [
        "//:__pkg__",
        "//python:__pkg__",
    ],
    deps = [
        ":internal",
        "//host/proto",
        "@conda//:json",
    ],
)

cc_library(
    name = "host",
    srcs = [":libtenon.so"],
    visibility = ["//visibility:public"],
    deps = [":api"],
)

tenon_test(
    name = "host_test",
    srcs = [
        "op_test.cc",
        "optimizers_test.cc",
        "tensor_test.cc",
        "variable_test.cc",
    ],
    env = VULKAN_TEST_ENV,
    plugins = {
        "CPU": "//plugin_cpu:libtenon_cpu.so",
        "FLAKY": "//host/test_plugins:libflaky.so",
        "PLAIN_C": "//examples/c:libplain_c.so",
        "VULKAN": "//plugin_vulkan:libtenon_vulkan.so",
    },
    deps = ["//tools:test_support"],
)

tenon_test(
    name = "heap_test",
    plugins = {"CPU": "//plugin_cpu:libtenon_cpu.so"},
    deps = [
        "//tools:heap_counter",
        "//tools:test_support",
    ],
)

tenon_test(
    name = "trace_test",
    env = VULKAN_TEST_ENV,
    plugins = {
        "CPU": "//plugin_cpu:libtenon_cpu.so",
        "VULKAN": "//plugin_vulkan:libtenon_vulkan.so",
    },
    deps = [
        "//tools:test_support",
        "@conda//:json",
    ],
)

tenon_test(
    name = "plugin_test",
    plugins = {
        "BROKEN": "//host/test_plugins:libbroken.so",
        "HOST": ":libtenon.so",
        "KERNELS_ONLY": "//host/test_plugins:libkernels_only.so",
        "NEEDS_PYWRAP": "//host/test_plugins:libneeds_pywrap.so",
        "NO_INIT_KERNEL": "//host/test_plugins:libno_init_kernel.so",
        "UNRESOLVED_SYMBOL": "//host/test_plugins:libunresolved_symbol.so",
    },
    deps = ["//tools:test_support"],
)

tenon_test(
    name = "abi_test",
    srcs = glob(["abi/*_test.cc"]),
    plugins = {"PLAIN_C": "//examples/c:libplain_c.so"},
    deps = [
        ":internal",
        "//tools:test_support",
    ],
)

# Does not link the host, which would put it in the global scope.
tenon_test(
    name = "foreign_test",
    plugins = {
        "EMBEDDER": "//host/test_plugins:libembedder.so",
        "INNER": "//host/test_plugins:libinner.so",
        "NEEDS_FRAMEWORK": "//host/test_plugins:libneeds_framework.so",
        "NEEDS_PYWRAP": "//host/test_plugins:libneeds_pywrap.so",
        "TENSORFLOW": "//host/test_plugins:libtensorflow_framework.so.2",
        "THIN_LOADER": "//host/test_plugins:libthin_loader.so",
        "UNDEFINED_LAZY": "//host/test_plugins:libundefined_lazy.so",
        "UNDEFINED_NOW": "//host/test_plugins:libundefined_now.so",
    },
)

tenon_test(
    name = "internal_test",
    srcs = glob(["internal/*_test.cc"]),
    plugins = {"PLAIN_C": "//examples/c:libplain_c.so"},
    deps = [
        ":internal",
        "//tools:test_support",
        "@conda//:rapidcheck",
    ],
)

tenon_test(
    name = "validation_test",
    srcs = ["validation/validation_test.cc"],
    env = {
        "TENON_FAULT": "int8-saturates",
        "TENON_VALIDATE": "shadow",
    },
    plugins = {"FAULTY": "//testing/faulty:libfaulty.so"},
    deps = ["//tools:test_support"],
)

tenon_test(
    name = "lock_checker_test",
    srcs = ["validation/lock_checker_test.cc"],
    deps = [
        ":host",
        ":internal",
    ],
)

tenon_test(
    name = "shadow_test",
    srcs = ["validation/shadow_test.cc"],
    env = {"TENON_VALIDATE": "shadow"},
    plugins = {"CPU": "//plugin_cpu:libtenon_cpu.so"},
    tags = ["no-sanitizer"],  # CI would compile the whole conformance suite twice more.
    deps = [
        "//testing/cases",
        "//tools:test_support",
    ],
)
