load("@conda//:defs.bzl", "PREFIX")
load("//tools:cc.bzl", "VULKAN_TEST_ENV", "tenon_plugin")

# As EIGEN the probe stands in for the CPU plugin, whose small ops keep the GIL.
[
    tenon_plugin(
        name = "lib%s.so" % type.lower(),
        testonly = True,
        srcs = ["probe_plugin.cc"],
        local_defines = ['DEVICE_TYPE=\\"%s\\"' % type],
        tags = [] if type == "PROBE" else ["no-tidy"],
        deps = ["//examples/scalar:backend"],
    )
    for type in [
        "EIGEN",
        "PROBE",
    ]
]

sh_test(
    name = "python_test",
    size = "medium",
    srcs = ["run.sh"],
    args = [
        PREFIX + "/bin/python",
        "$(rootpath //:install_tree)",
        package_name(),
    ],
    data = glob(["*.py"]) + [
        ":libeigen.so",
        ":libprobe.so",
        "//:install_tree",
        "//host/test_plugins:libhandles.so",
        "//host/test_plugins:liblimited_memory.so",
        "//python:write_stubs.py",
    ],
    env = VULKAN_TEST_ENV | {
        "HANDLES": "$(rootpath //host/test_plugins:libhandles.so)",
        "LIMITED_MEMORY": "$(rootpath //host/test_plugins:liblimited_memory.so)",
        "PROBE": "$(rootpath :libprobe.so)",
        "PROBE_AS_EIGEN": "$(rootpath :libeigen.so)",
        "TENON_VULKAN_VALIDATE": "0",  # The tree's own Vulkan loader cannot find the layers.
    },
    tags = ["no-sanitizer"],
)
