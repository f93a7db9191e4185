load("//tools:cc.bzl", "tenon_library")

tenon_library(
    name = "c",
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
)

cc_test(
    name = "layout_test",
    size = "small",
    srcs = [
        "layout.inc",
        "layout_test.c",
    ],
    copts = [
        "-std=c99",
        "-pedantic-errors",
    ],
    deps = [":c"],
)
