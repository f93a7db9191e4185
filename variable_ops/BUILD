load("//tools:cc.bzl", "tenon_library", "tenon_test")

tenon_library(
    name = "variable_ops",
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        "//kernel_api",
        "//variable_ops/rules",
    ],
)

tenon_test(
    name = "slice_plan_test",
    deps = [":variable_ops"],
)

tenon_test(
    name = "slice_assign_test",
    env = {"TENON_FAULT": "none-second-scatter-fails"},
    plugins = {"FAULTY": "//testing/faulty:libfaulty.so"},
    deps = [
        ":variable_ops",
        "//tools:test_support",
    ],
)
