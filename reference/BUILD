load("//tools:cc.bzl", "tenon_library", "tenon_test")

# Plain scalar results for every op. It shares no code with the plugins, so that a mistake in one
# cannot hide in the other.
tenon_library(
    name = "reference",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    copts = ["-ffp-contract=off"],  # Fused operations would make results depend on the machine.
    visibility = ["//visibility:public"],
)

tenon_test(
    name = "reference_test",
    srcs = glob(
        ["*_test.cc"],
        exclude = ["optimizer_table_test.cc"],
    ),
    deps = [":reference"],
)

tenon_test(
    name = "optimizer_table_test",
    deps = [
        ":reference",
        "//host",
    ],
)
