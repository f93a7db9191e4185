load("@conda//:defs.bzl", "PREFIX", "TRIPLE")
load("//tools:cc.bzl", "tenon_library", "tenon_plugin", "tenon_test")
load(":rules.bzl", "tenon_cpu_rules")

package(default_visibility = ["//visibility:public"])

exports_files(["routines.cc"])

# What routines.cc needs. It is compiled once for each rule set and instruction set.
tenon_library(
    name = "routine",
    srcs = ["isa.cc"],
    hdrs = [
        "cache.h",
        "isa.h",
        "lanes.h",
        "routine.h",
    ],
    deps = [
        "//kernel_api",
        "//variable_ops",
        "@conda//:eigen",
    ],
)

tenon_cpu_rules(
    name = "arithmetic",
    header = "tenon/variable_ops/rules/arithmetic.h",
    rule_set = "tenon::plugin::Arithmetic",
    deps = ["//variable_ops/rules"],
)

tenon_cpu_rules(
    name = "optimizers",
    header = "tenon/variable_ops/rules/optimizers.h",
    rule_set = "tenon::plugin::Optimizers",
    deps = ["//variable_ops/rules"],
)

tenon_library(
    name = "team",
    srcs = ["team.cc"],
    hdrs = ["team.h"],
    deps = ["@conda//:eigen"],
)

tenon_library(
    name = "quota",
    srcs = ["quota.cc"],
    hdrs = ["quota.h"],
)

tenon_library(
    name = "backend",
    srcs = [
        "backend.cc",
        "gather.cc",
        "map.cc",
        "platform.cc",
        "scatter.cc",
    ],
    hdrs = [
        "backend.h",
        "platform.h",
    ],
    deps = [
        ":arithmetic",
        ":optimizers",
        ":quota",
        ":routine",
        ":team",
    ],
)

tenon_plugin(
    name = "libtenon_cpu.so",
    srcs = ["plugin.cc"],
    deps = [":backend"],
)

tenon_test(
    name = "backend_test",
    deps = [":backend"],
)

tenon_test(
    name = "isa_test",
    deps = [":routine"],
)

tenon_test(
    name = "quota_test",
    deps = [":quota"],
)

tenon_test(
    name = "team_test",
    deps = [":team"],
)

CONFORM = [
    "//cli:tenon",
    ":libtenon_cpu.so",
]

# It needs $TENON_QEMU, so it runs only when named.
sh_test(
    name = "nehalem_test",
    size = "large",
    timeout = "eternal",
    srcs = ["nehalem_test.sh"],
    args = ["$(rootpath %s)" % file for file in CONFORM],
    data = CONFORM,
    env_inherit = ["TENON_QEMU"],
    tags = ["manual"],
)

# It needs 13 GB of memory, so it runs only when named.
sh_test(
    name = "large_test",
    size = "large",
    srcs = ["large_test.sh"],
    args = ["$(rootpath %s)" % file for file in CONFORM],
    data = CONFORM,
    tags = [
        "exclusive",
        "manual",
    ],
)

WIDE_ROUTINES = [
    ":%s_%s" % (rules, isa)
    for rules in [
        "arithmetic",
        "optimizers",
    ]
    for isa in [
        "kAvx2",
        "kAvx512",
    ]
]

filegroup(
    name = "wide_archives",
    srcs = WIDE_ROUTINES,
    output_group = "archive",
)

sh_test(
    name = "symbols_test",
    size = "small",
    srcs = ["symbols_test.sh"],
    args = [
        "%s/bin/%s-nm" % (PREFIX, TRIPLE),
        "$(rootpaths :wide_archives)",
    ],
    data = [":wide_archives"],
    tags = ["no-sanitizer"],  # Their builds inline nothing.
)
