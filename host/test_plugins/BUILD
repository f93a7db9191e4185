load("//tools:cc.bzl", "tenon_plugin")

package(
    default_testonly = True,
    default_visibility = ["//host:__subpackages__"],
)

tenon_plugin(
    name = "libflaky.so",
    srcs = ["flaky.cc"],
    deps = ["//examples/scalar:backend"],
)

MEMORY_TESTS = [
    "//cli:__pkg__",
    "//host:__subpackages__",
    "//python/tests:__pkg__",
    "//session:__subpackages__",
    "//testing:__subpackages__",
]

tenon_plugin(
    name = "liblimited_memory.so",
    srcs = ["limited_memory.cc"],
    visibility = MEMORY_TESTS,
    deps = ["//examples/scalar:backend"],
)

# The host's functions stay undefined, as in a plugin for TensorFlow.
[
    cc_binary(
        name = "lib%s.so" % name,
        srcs = ["handles.cc"],
        additional_linker_inputs = ["//tools:plugin.lds"],
        linkopts = ["-Wl,--version-script=$(location //tools:plugin.lds)"],
        linkshared = True,
        local_defines = defines,
        tags = [] if defines else ["no-tidy"],
        visibility = MEMORY_TESTS,
        deps = ["//kernel_api/c"],
    )
    for name, defines in [
        ("handles", []),
        (
            "peer_handles",
            ["COPIES_BETWEEN_DEVICES"],
        ),
    ]
]

[
    cc_binary(
        name = "lib%s.so" % name,
        srcs = ["broken.cc"],
        # Otherwise copies of the file would share their inline variables.
        copts = ["-fvisibility=hidden"],
        linkshared = True,
        local_defines = [name.upper()],
        tags = [] if name == "broken" else ["no-tidy"],
        deps = ["//examples/scalar:backend"],
    )
    for name in [
        "broken",
        "no_init_kernel",
        "unresolved_symbol",
    ]
]

[
    cc_binary(
        name = soname,
        srcs = ["fake_tensorflow.c"],
        linkopts = [
            "-Wl,-soname," + soname,
            "-Wl,--default-symver",
        ],
        linkshared = True,
    )
    for soname in [
        "libtensorflow_framework.so.2",
        "_pywrap_tensorflow_internal.so",
        "libvendor.so",
    ]
]

cc_library(
    name = "foreign",
    srcs = ["foreign.cc"],
    copts = ["-fplt"],  # Allows lazy binding.
    linkstatic = True,
    deps = [
        "//examples/scalar:backend",
        "//host:tensorflow_api",
    ],
    alwayslink = True,
)

# One plugin, in each way of linking.
[
    cc_binary(
        name = "lib%s.so" % name,
        additional_linker_inputs = ["//tools:plugin.lds"] + libraries,
        linkopts = [
            "-Wl,--version-script=$(location //tools:plugin.lds)",
            "-Wl,-z," + binding,
        ] + ["$(location %s)" % library for library in libraries],
        linkshared = True,
        deps = [":foreign"],
    )
    for name, libraries, binding in [
        (
            "needs_framework",
            [":libtensorflow_framework.so.2"],
            "now",
        ),
        (
            "needs_pywrap",
            [":_pywrap_tensorflow_internal.so"],
            "lazy",
        ),
        (
            "needs_vendor",
            [":libvendor.so"],
            "now",
        ),
        ("undefined_lazy", [], "lazy"),
        ("undefined_now", [], "now"),
    ]
]

# Exports all of its symbols, and calls its own functions through the GOT.
cc_binary(
    name = "libinner.so",
    srcs = ["inner.cc"],
    additional_linker_inputs = [":_pywrap_tensorflow_internal.so"],
    copts = ["-fsemantic-interposition"],
    linkopts = [
        "-Wl,-soname,libinner.so",
        "$(location :_pywrap_tensorflow_internal.so)",
    ],
    linkshared = True,
    deps = [":foreign"],
)

cc_binary(
    name = "libthin_loader.so",
    srcs = ["thin_loader.c"],
    linkopts = ["-Wl,--enable-new-dtags,-rpath,$$ORIGIN/inner"],
    linkshared = True,
)

[
    cc_binary(
        name = "lib%s_sibling.so" % own.lower(),
        srcs = ["sibling.c"],
        linkopts = ["-Wl,-soname,lib%s_sibling.so" % own.lower()],
        linkshared = True,
        local_defines = [
            "OWN_FUNCTION=Call%sSibling" % own,
            "OTHER_FUNCTION=Call%sSibling" % other,
        ],
    )
    for own, other in [
        ("First", "Second"),
        ("Second", "First"),
    ]
]

INNER_LIBRARIES = [
    ":libfirst_sibling.so",
    ":libinner.so",
    ":libsecond_sibling.so",
]

cc_binary(
    name = "libouter.so",
    srcs = ["outer.c"],
    additional_linker_inputs = INNER_LIBRARIES,
    linkopts = ["-Wl,--no-as-needed,-rpath,$$ORIGIN/inner"] + ["$(location %s)" % library for library in INNER_LIBRARIES],
    linkshared = True,
)

[
    cc_binary(
        name = "lib%s.so" % name,
        srcs = ["kernels_only.cc"],
        additional_linker_inputs = [":_pywrap_tensorflow_internal.so"],
        linkopts = ["-Wl,--no-as-needed,$(location :_pywrap_tensorflow_internal.so)"],
        linkshared = True,
        local_defines = [name.upper()],
        deps = ["//host:tensorflow_api"],
    )
    for name in [
        "kernels_only",
        "later_api",
    ]
]

cc_binary(
    name = "libreferences.so",
    srcs = ["references.cc"],
    additional_linker_inputs = ["//tools:plugin.lds"],
    linkopts = ["-Wl,--version-script=$(location //tools:plugin.lds)"],
    linkshared = True,
    visibility = ["//session/tests:__pkg__"],
    deps = [
        "//examples/scalar:backend",
        "//host:tensorflow_api",
    ],
)

cc_binary(
    name = "libembedder.so",
    srcs = ["embedder.cc"],
    linkshared = True,
    deps = ["//host"],
)

filegroup(
    name = "for_inspect",
    srcs = INNER_LIBRARIES + [
        ":libbroken.so",
        ":libkernels_only.so",
        ":liblater_api.so",
        ":libneeds_framework.so",
        ":libneeds_pywrap.so",
        ":libneeds_vendor.so",
        ":libno_init_kernel.so",
        ":libouter.so",
        ":libthin_loader.so",
        ":libundefined_now.so",
        ":libunresolved_symbol.so",
    ],
    visibility = ["//cli:__pkg__"],
)
