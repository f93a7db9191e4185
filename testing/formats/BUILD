load("//tools:cc.bzl", "tenon_library", "tenon_test")

tenon_library(
    name = "formats",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    linkopts = ["-lutf8_validity"],  # It comes with Protocol Buffers.
    visibility = ["//:__subpackages__"],
    deps = [
        "//testing",
        "@conda//:json",
        "@conda//:protobuf",
    ],
)

tenon_test(
    name = "escape_test",
    deps = [":formats"],
)
