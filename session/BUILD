load("//tools:cc.bzl", "tenon_library")
load(":flags.bzl", "EMPTY_SHAPE_COPTS")

tenon_library(
    name = "api",
    hdrs = glob(["*.h"]),
    visibility = ["//:__pkg__"],
    deps = [
        "//host:api",
        "//session/checkpoint:api",
    ],
)

tenon_library(
    name = "internal",
    hdrs = glob([
        "internal/*.h",
        "ops/*.h",
    ]),
    deps = [
        ":api",
        "//host:internal",
        "//session/proto:headers",
    ],
)

cc_library(
    name = "graphs",
    srcs = glob(
        [
            "*.cc",
            "internal/*.cc",
            "ops/*.cc",
        ],
        exclude = ["**/*_test.cc"],
    ),
    copts = EMPTY_SHAPE_COPTS + [
        "-ftree-vectorize",
        "-fwrapv",  # A graph's integers wrap.
    ],
    deps = [
        ":internal",
        "//session/checkpoint:internal",
        "//session/proto",
        "//session/threads",
    ],
    alwayslink = True,
)

cc_binary(
    name = "libtenon_session.so",
    linkopts = [
        "-Wl,-soname,libtenon_session.so",
        "-Wl,--no-undefined",
    ],
    linkshared = True,
    visibility = [
        "//:__pkg__",
        "//python:__pkg__",
    ],
    deps = [
        ":graphs",
        "//host",
        "//session/checkpoint",
    ],
)

# Sessions and checkpoints, for programs that link them.
cc_library(
    name = "session",
    srcs = [":libtenon_session.so"],
    visibility = ["//visibility:public"],
    deps = [
        ":api",
        "//host",
    ],
)
