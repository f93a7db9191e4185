load("//tools:cc.bzl", "VULKAN_TEST_ENV", "tenon_library", "tenon_test")

tenon_library(
    name = "support",
    testonly = True,
    hdrs = ["support.h"],
    deps = [
        "//session",
        "//tools:test_support",
    ],
)

tenon_library(
    name = "tables",
    testonly = True,
    hdrs = ["tables.h"],
    deps = ["//session/checkpoint:internal"],
)

tenon_test(
    name = "checkpoint_test",
    size = "medium",
    srcs = [
        "assign_test.cc",
        "save_test.cc",
    ],
    env = VULKAN_TEST_ENV,
    plugins = {
        "CPU": "//plugin_cpu:libtenon_cpu.so",
        "VULKAN": "//plugin_vulkan:libtenon_vulkan.so",
    },
    deps = [":support"],
)

tenon_test(
    name = "damage_test",
    plugins = {"CPU": "//plugin_cpu:libtenon_cpu.so"},
    deps = [
        ":support",
        ":tables",
        "//session/checkpoint:internal",
        "@conda//:leveldb",
    ],
)

tenon_test(
    name = "durability_test",
    size = "medium",
    deps = [":support"],
)

tenon_test(
    name = "property_test",
    deps = [
        ":tables",
        "//session",
        "//session/checkpoint:internal",
        "@conda//:rapidcheck",
    ],
)
