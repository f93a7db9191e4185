cc_binary(
    name = "write_ops",
    srcs = ["write_ops.cc"],
    deps = [
        "//host",
        "//host:internal",
    ],
)

sh_test(
    name = "ops_test",
    size = "small",
    srcs = ["ops_test.sh"],
    args = [
        "$(rootpath :write_ops)",
        "$(rootpath ops.md)",
    ],
    data = [
        "ops.md",
        ":write_ops",
    ],
)

sh_test(
    name = "topics_test",
    size = "small",
    srcs = ["topics_test.sh"],
    args = [
        "$(rootpath //cli:tenon)",
        "$(rootpath checks.md)",
    ],
    data = [
        "checks.md",
        "//cli:tenon",
    ],
)
