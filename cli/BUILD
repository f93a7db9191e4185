load("//tools:cc.bzl", "VULKAN_TEST_ENV", "tenon_library", "tenon_text")

tenon_text(
    name = "tensorflow_names",
    srcs = ["tensorflow_names.txt"],
    include_prefix = "tenon/cli",
)

tenon_library(
    name = "commands",
    srcs = glob(
        ["*.cc"],
        exclude = ["main.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        ":tensorflow_names",
        "//:version",
        "//benchmarks:workloads",
        "//bundle",
        "//cli/project",
        "//host",
        "//kernel_api",
        "//session",
        "//testing/cases",
        "//testing/formats",
        "//testing/runner",
        "//tools/exported:text",
        "@conda//:json",
    ],
)

cc_binary(
    name = "tenon",
    srcs = ["main.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":commands",
        "//:version",
        "//testing/runner",
        "@conda//:cli11",
    ],
)

# Each test with the plugins that it uses, which crash on purpose.
SCRIPTS = {
    "help_test": [],
    "inspect_test": [
        "//host/test_plugins:for_inspect",
        "//testing/faulty:libfaulty.so",
    ],
    "linking_test": ["//host/test_plugins:for_inspect"],
    "new_test": [],
    "report_test": ["//testing/faulty:libfaulty.so"],
    "small_device_test": [
        "//host/test_plugins:libhandles.so",
        "//host/test_plugins:liblimited_memory.so",
    ],
}

[
    sh_test(
        name = name,
        size = "small",
        srcs = [name + ".sh"],
        data = plugins + [
            "test_support.sh",
            ":tenon",
            "//:VERSION",
        ],
        tags = ["no-sanitizer"] if plugins else [],
    )
    for name, plugins in SCRIPTS.items()
]

CONFORMANCE = {
    "cpu": (
        "//plugin_cpu:libtenon_cpu.so",
        {"TENON_CPU_THREADS": "3"},
    ),
    "cpu_avx2": (
        "//plugin_cpu:libtenon_cpu.so",
        {"TENON_CPU_ISA": "avx2"},
    ),
    "cpu_sse2": (
        "//plugin_cpu:libtenon_cpu.so",
        {"TENON_CPU_ISA": "sse2"},
    ),
    "plain_c": ("//examples/c:libplain_c.so", {}),
    "scalar": ("//examples/scalar:libscalar.so", {}),
    "vulkan": ("//plugin_vulkan:libtenon_vulkan.so", VULKAN_TEST_ENV),
}

[
    sh_test(
        name = "conform_%s_test" % name,
        size = "medium",
        timeout = "long",
        srcs = [":tenon"],
        args = [
            "conform",
            "$(rootpath %s)" % plugin,
        ],
        data = [plugin],
        env = env,
        # Their builds have one instruction set.
        tags = ["no-sanitizer"] if "TENON_CPU_ISA" in env else [],
    )
    for name, (plugin, env) in CONFORMANCE.items()
]
