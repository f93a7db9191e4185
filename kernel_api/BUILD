load("//tools:cc.bzl", "tenon_library", "tenon_test")

package(default_visibility = ["//visibility:public"])

COMMON = [
    "dtype.h",
    "float16.h",
    "status_macros.h",
]

# The vocabulary that plugins and the host share.
tenon_library(
    name = "common",
    hdrs = COMMON,
    deps = ["//kernel_api/c"],
)

# The C++ layer for plugins. It needs only the standard library.
tenon_library(
    name = "kernel_api",
    hdrs = glob(
        ["*.h"],
        exclude = COMMON,
    ),
    deps = [
        ":common",
        "//kernel_api/c",
    ],
)

tenon_test(
    name = "float16_test",
    deps = [":common"],
)

tenon_test(
    name = "status_test",
    deps = [":kernel_api"],
)

tenon_test(
    name = "address_space_test",
    deps = [
        ":kernel_api",
        "@conda//:rapidcheck",
    ],
)

tenon_test(
    name = "timeline_test",
    deps = [":kernel_api"],
)

tenon_test(
    name = "devices_test",
    srcs = [
        "device_list_test.cc",
        "stream_executor_test.cc",
    ],
    deps = [":kernel_api"],
)
