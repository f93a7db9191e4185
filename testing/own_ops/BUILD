load("//tools:cc.bzl", "tenon_library", "tenon_test")

tenon_library(
    name = "own_ops",
    srcs = ["own_op.cc"],
    hdrs = ["own_op.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//testing",
        "//testing/cases",
    ],
)

tenon_test(
    name = "own_op_test",
    plugins = {"SCALAR": "//examples/scalar:libscalar.so"},
    deps = [
        ":own_ops",
        "//tools:test_support",
    ],
)
