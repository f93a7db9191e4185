load("@conda//:defs.bzl", "PREFIX")
load("//tools:cc.bzl", "tenon_library")

tenon_library(
    name = "switch",
    hdrs = ["switch.h"],
)

# ./dev mutate runs it. plugin.cc has no target, since main.py compiles it.
cc_binary(
    name = "driver",
    srcs = ["driver.cc"],
    deps = [
        ":switch",
        "//testing/cases",
        "//testing/runner",
    ],
)

sh_test(
    name = "mutator_test",
    size = "small",
    srcs = ["mutator_test.sh"],
    args = [
        PREFIX,
        package_name(),
    ],
    data = glob(["*.py"]) + [
        "labels.tsv",
        "switch.h",
    ],
    tags = ["no-sanitizer"],  # It runs nothing that Bazel compiles.
)
