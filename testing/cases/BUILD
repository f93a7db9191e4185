load("//tools:cc.bzl", "tenon_library")

tenon_library(
    name = "cases",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        "//host:internal",
        "//testing",
    ],
)
