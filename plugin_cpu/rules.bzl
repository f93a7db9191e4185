"""Compiles a rule set for the Eigen backend."""

_LEVELS = {"kAvx2": "x86-64-v3", "kAvx512": "x86-64-v4", "kSse2": "x86-64"}

def tenon_cpu_rules(name, rule_set, header, deps, **kwargs):
    """Makes tenon::cpu::Backend::Find<`rule_set`> link.

    `rule_set` is a qualified C++ name, `header` its include path, and `deps` what provides that.
    """
    for isa, march in _LEVELS.items():
        native.cc_library(
            name = name + "_" + isa,
            srcs = [Label("//plugin_cpu:routines.cc")],
            copts = [
                "-O3",
                "-march=" + march,
                "-mprefer-vector-width=512",
                "-ffp-contract=off",  # Every instruction set rounds alike.
                "-fno-math-errno",
                "-fno-trapping-math",
                "-Wno-ignored-attributes",
            ],
            local_defines = [
                "EIGEN_FAST_MATH=0",  # Square roots as IEEE 754 has them.
                "Eigen=Eigen_" + isa,
                "TN_ISA=" + isa,
                "TN_RULES=" + rule_set,
                "TN_RULES_HEADER='\"%s\"'" % header,
            ],
            # The linter needs to see the one source only once.
            tags = [] if (name, isa) == ("arithmetic", "kAvx2") else ["no-tidy"],
            deps = deps + [Label("//plugin_cpu:routine")],
        )
    native.cc_library(name = name, deps = [name + "_" + isa for isa in _LEVELS], **kwargs)
