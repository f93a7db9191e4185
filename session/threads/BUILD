load("//tools:cc.bzl", "tenon_library")

# Part of libtenon_session.so.
tenon_library(
    name = "threads",
    srcs = ["threads.cc"],
    hdrs = ["threads.h"],
    visibility = ["//session:__subpackages__"],
    deps = ["//host:api"],
)
