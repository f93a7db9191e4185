load("//tools:cc.bzl", "tenon_library")

tenon_library(
    name = "testing",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        "//host",
        "//host:internal",
        "//reference",
    ],
)
