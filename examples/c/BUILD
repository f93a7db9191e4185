load("//tools:cc.bzl", "tenon_plugin")

tenon_plugin(
    name = "libplain_c.so",
    srcs = ["plugin.c"],
    copts = [
        "-std=c99",
        "-pedantic-errors",
        "-Wno-unused-parameter",
    ],
    visibility = ["//visibility:public"],
    deps = ["//kernel_api/c"],
)

exports_files(["plugin.c"])
