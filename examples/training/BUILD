load("//tools:cc.bzl", "VULKAN_TEST_ENV")

cc_binary(
    name = "train",
    srcs = ["train.cc"],
    deps = ["//host"],
)

[
    sh_test(
        name = "train_%s_test" % backend,
        size = "small",
        srcs = [":train"],
        args = ["$(rootpath //plugin_%s:libtenon_%s.so)" % (backend, backend)],
        data = ["//plugin_%s:libtenon_%s.so" % (backend, backend)],
        env = VULKAN_TEST_ENV,
    )
    for backend in [
        "cpu",
        "vulkan",
    ]
]

exports_files(["train.cc"])
