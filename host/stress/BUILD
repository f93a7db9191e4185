# The host and both plugins under threads, forks, exits, tight memory and long runs.

load("//tools:cc.bzl", "VULKAN_TEST_ENV", "tenon_library", "tenon_test")

PLUGINS = {
    "CPU": "//plugin_cpu:libtenon_cpu.so",
    "VULKAN": "//plugin_vulkan:libtenon_vulkan.so",
}

FLAKY = {"FLAKY": "//host/test_plugins:libflaky.so"}

# The CPU has helper threads even on one core.
ENV = VULKAN_TEST_ENV | {"TENON_CPU_THREADS": "3"}

tenon_test(
    name = "threads_test",
    size = "medium",
    env = ENV,
    plugins = PLUGINS,
    deps = [
        "//host:internal",
        "//tools:test_support",
    ],
)

tenon_test(
    name = "fork_test",
    size = "medium",
    env = ENV,
    plugins = PLUGINS | FLAKY,
    deps = ["//tools:test_support"],
)

tenon_test(
    name = "memory_test",
    env = ENV,
    plugins = PLUGINS,
    deps = ["//tools:test_support"],
)

tenon_library(
    name = "memory_test_support",
    testonly = True,
    hdrs = ["memory_test_support.h"],
    deps = [
        "//host:internal",
        "//tools:test_support",
    ],
)

tenon_test(
    name = "small_device_test",
    plugins = {"LIMITED_MEMORY": "//host/test_plugins:liblimited_memory.so"},
    deps = [":memory_test_support"],
)

tenon_test(
    name = "handles_test",
    plugins = {
        "CPU": PLUGINS["CPU"],
        "HANDLES": "//host/test_plugins:libhandles.so",
        "PEER_HANDLES": "//host/test_plugins:libpeer_handles.so",
    },
    deps = [":memory_test_support"],
)

tenon_test(
    name = "address_limit_test",
    plugins = {"CPU": PLUGINS["CPU"]} | FLAKY,
    tags = ["no-sanitizer"],  # They reserve their heap in advance.
    deps = ["//tools:test_support"],
)

cc_binary(
    name = "ending",
    testonly = True,
    srcs = ["ending.cc"],
    deps = ["//host"],
)

[
    sh_test(
        name = "%s_endings_test" % name.lower(),
        size = "medium",
        srcs = ["endings_test.sh"],
        args = [
            "$(rootpath :ending)",
            "$(rootpath %s)" % plugin,
        ],
        data = [
            ":ending",
            plugin,
        ],
        env = ENV,
    )
    for name, plugin in PLUGINS.items()
]

# Without Vulkan's validation layers, whose time and memory are not under test.
tenon_test(
    name = "soak_test",
    size = "large",
    env = ENV | {"TENON_VULKAN_VALIDATE": "0"},
    plugins = PLUGINS,
    deps = [
        "//tools:heap_counter",
        "//tools:test_support",
    ],
)
