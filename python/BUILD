load("@conda//:defs.bzl", "PREFIX")
load("//tools:cc.bzl", "tenon_library")

exports_files(["write_stubs.py"])

LOOPS = [
    "core/elements.*",
    "core/number.*",
]

tenon_library(
    name = "loops",
    srcs = [
        "core/elements.cc",
        "core/number.cc",
    ],
    hdrs = [
        "core/elements.h",
        "core/number.h",
    ],
    copts = [
        "-O3",
        "-fno-trapping-math",  # So that a conversion needs no branch.
        "-fvisibility=hidden",
    ],
    linkstatic = True,
    deps = ["//host"],
)

tenon_library(
    name = "bindings",
    srcs = glob(
        ["core/*.cc"],
        exclude = LOOPS,
    ),
    hdrs = glob(
        ["core/*.h"],
        exclude = LOOPS,
    ),
    copts = [
        "-fno-strict-aliasing",
        "-fvisibility=hidden",
    ],
    linkstatic = True,  # It links only with nanobind, whose symbols are hidden.
    deps = [
        ":loops",
        "//:version",
        "//bundle",
        "//host",
        "//session",
        "@conda//:dlpack",
        "@conda//:nanobind",
    ],
    alwayslink = True,
)

cc_binary(
    name = "_core.cpython-312-x86_64-linux-gnu.so",
    additional_linker_inputs = ["module.lds"],
    linkopts = ["-Wl,--version-script=$(location module.lds)"],
    linkshared = True,
    deps = [":bindings"],
)

alias(
    name = "core",
    actual = ":_core.cpython-312-x86_64-linux-gnu.so",
    visibility = ["//:__pkg__"],
)

genrule(
    name = "stubs",
    srcs = glob(["tenon/*.py"]) + [
        "write_stubs.py",
        ":core",
        "//host:libtenon.so",
        "//session:libtenon_session.so",
    ],
    outs = [
        "_core.pyi",
        "raw_ops.pyi",
    ],
    cmd = """
        stage=$$(mktemp -d) && trap 'rm -r "$$stage"' EXIT
        mkdir "$$stage/tenon" && cp $(SRCS) "$$stage/tenon"
        LD_LIBRARY_PATH=$$stage/tenon PYTHONPATH=$$stage %s/bin/python -B -P $(location write_stubs.py) $(RULEDIR)
    """ % PREFIX,
)

filegroup(
    name = "package",
    srcs = glob(["tenon/*"]) + [":stubs"],
    visibility = ["//:__pkg__"],
)
