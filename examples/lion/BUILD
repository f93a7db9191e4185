load("//plugin_cpu:rules.bzl", "tenon_cpu_rules")
load("//plugin_vulkan:rules.bzl", "tenon_vulkan_rules")
load("//tools:cc.bzl", "VULKAN_TEST_ENV", "tenon_library", "tenon_plugin", "tenon_test")

exports_files(["conform.cc"])

tenon_library(
    name = "lion",
    hdrs = [
        "lion.h",
        "lion.inc",
        "lion_table.inc",
        "register.h",
    ],
    deps = ["//variable_ops"],
)

tenon_cpu_rules(
    name = "cpu_rules",
    header = "tenon/examples/lion/lion.h",
    rule_set = "lion::Rules",
    deps = [":lion"],
)

tenon_vulkan_rules(
    name = "vulkan_rules",
    formulas = "tenon/examples/lion/lion.inc",
    header = "tenon/examples/lion/lion.h",
    rule_set = "lion::Rules",
    table = "tenon/examples/lion/lion_table.inc",
    deps = [":lion"],
)

[
    tenon_plugin(
        name = "liblion_%s.so" % backend,
        srcs = ["%s_plugin.cc" % backend],
        visibility = ["//:__pkg__"],
        deps = [
            ":lion",
            ":%s_rules" % backend,
            "//plugin_%s:backend" % backend,
        ],
    )
    for backend in [
        "cpu",
        "vulkan",
    ]
]

tenon_test(
    name = "lion_test",
    env = VULKAN_TEST_ENV,
    plugins = {
        "LION_CPU": ":liblion_cpu.so",
        "LION_VULKAN": ":liblion_vulkan.so",
    },
    deps = ["//tools:test_support"],
)

cc_binary(
    name = "conform",
    srcs = ["conform.cc"],
    deps = [
        "//testing/cases",
        "//testing/own_ops",
        "//testing/runner",
    ],
)

sh_test(
    name = "conform_test",
    size = "small",
    srcs = [":conform"],
    args = [
        "$(rootpath :liblion_cpu.so)",
        "$(rootpath :liblion_vulkan.so)",
        "--filter='ResourceApplyLion/*'",
    ],
    data = [
        ":liblion_cpu.so",
        ":liblion_vulkan.so",
    ],
    env = VULKAN_TEST_ENV,
)
