load("//tools:cc.bzl", "tenon_library", "tenon_plugin")

package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

genrule(
    name = "fault_names",
    srcs = ["faults.tsv"],
    outs = ["fault_names.inc"],
    cmd = """cut -f1 $< | sed 's/.*/"&",/' >$@""",
    visibility = ["//visibility:private"],
)

tenon_library(
    name = "headers",
    hdrs = glob(["*.h"]) + ["fault_names.inc"],
    visibility = ["//visibility:private"],
    deps = [
        "//examples/scalar:backend",
        "//kernel_api",
        "//variable_ops",
        "//variable_ops/rules",
    ],
)

tenon_plugin(
    name = "libfaulty.so",
    srcs = glob(["*.cc"]),
    linkopts = ["-pthread"],
    deps = [":headers"],
)

DIAGNOSIS_FILES = [
    "//cli:tenon",
    ":libfaulty.so",
    "faults.tsv",
    "diagnoses.tsv",
]

[
    sh_test(
        name = name,
        size = "medium",
        srcs = ["diagnoses_test.sh"],
        args = ["$(rootpath %s)" % file for file in DIAGNOSIS_FILES] + [size],
        data = DIAGNOSIS_FILES,
        tags = tags + ["no-sanitizer"],  # The faults are just what they stop at.
    )
    for name, size, tags in [
        ("diagnoses_test", "default", []),
        # It needs 9 GB of memory, so it runs only when named.
        (
            "large_diagnoses_test",
            "large",
            ["manual"],
        ),
    ]
]

sh_test(
    name = "shadow_test",
    size = "small",
    srcs = ["shadow_test.sh"],
    args = [
        "$(rootpath //cli:tenon)",
        "$(rootpath :libfaulty.so)",
    ],
    data = [
        ":libfaulty.so",
        "//cli:tenon",
    ],
)
