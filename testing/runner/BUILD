load("//tools:cc.bzl", "tenon_library")

tenon_library(
    name = "runner",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["main.h"],
    ),
    visibility = ["//visibility:public"],
    deps = [
        ":api",
        "//host",
        "//host:internal",
        "//testing",
        "//testing/formats",
        "@conda//:cli11",
        "@conda//:json",
    ],
)

# The one header that is installed.
tenon_library(
    name = "api",
    hdrs = ["main.h"],
    visibility = ["//:__pkg__"],
    deps = ["//testing"],
)
