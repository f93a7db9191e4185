load("//tools:cc.bzl", "tenon_library")

tenon_library(
    name = "bundle",
    srcs = ["bundle.cc"],
    hdrs = ["bundle.h"],
    visibility = [
        "//cli:__pkg__",
        "//python:__pkg__",
    ],
    deps = ["//host"],
)
