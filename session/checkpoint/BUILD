load("//tools:cc.bzl", "tenon_library")

tenon_library(
    name = "api",
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = ["//host:api"],
)

tenon_library(
    name = "internal",
    hdrs = glob(["internal/*.h"]),
    visibility = ["//session:__subpackages__"],
    deps = [
        ":api",
        "//host:internal",
        "//session/checkpoint/proto:headers",
    ],
)

# Part of libtenon_session.so.
cc_library(
    name = "checkpoint",
    srcs = glob(["**/*.cc"]),
    linkopts = ["-lutf8_validity"],  # Comes with protobuf.
    visibility = ["//session:__subpackages__"],
    deps = [
        ":internal",
        "//host",
        "//session/checkpoint/proto",
        "//session/threads",
        "@conda//:json",
        "@conda//:leveldb",
    ],
    alwayslink = True,
)
