"""clang-tidy as a cached aspect: ./dev bazel build --config=tidy //..."""

load("@conda//:defs.bzl", "PREFIX", "TRIPLE")

_STANDARDS = {"c": "-std=c99", "cc": "-std=c++20"}

def _clang_tidy_impl(target, ctx):
    if CcInfo not in target or ctx.label.workspace_name or "no-tidy" in ctx.rule.attr.tags:
        return []
    hidden = getattr(ctx.rule.attr, "implementation_deps", [])
    cc = cc_common.merge_compilation_contexts(
        compilation_contexts = [dep[CcInfo].compilation_context for dep in [target] + hidden],
    )
    flags = ctx.actions.args()
    flags.add("--target=" + TRIPLE)
    flags.add("--gcc-toolchain=" + PREFIX)
    flags.add("--sysroot=%s/%s/sysroot" % (PREFIX, TRIPLE))
    flags.add_all(cc.defines, format_each = "-D%s")
    flags.add_all(target[CcInfo].compilation_context.local_defines, format_each = "-D%s")
    flags.add_all(cc.includes, before_each = "-I")
    flags.add_all(cc.quote_includes, before_each = "-iquote")
    flags.add_all(cc.system_includes, before_each = "-isystem")
    flags.add_all(getattr(ctx.rule.attr, "copts", []))

    reports = []
    for src in getattr(ctx.rule.files, "srcs", []):
        if not src.is_source or src.extension not in _STANDARDS:
            continue
        report = ctx.actions.declare_file("%s.tidy/%s.txt" % (ctx.label.name, src.short_path))
        ctx.actions.run_shell(
            command = 'report=$1; shift; "$@" >"$report" 2>&1 || { cat "$report"; exit 1; }',
            arguments = [
                report.path,
                ctx.file._tidy.path,
                "--quiet",
                "--config-file=" + ctx.file._config.path,
                src.path,
                "--",
                _STANDARDS[src.extension],
                flags,
            ],
            inputs = depset([src, ctx.file._tidy, ctx.file._config], transitive = [cc.headers]),
            outputs = [report],
            mnemonic = "ClangTidy",
            progress_message = "Linting " + src.short_path,
        )
        reports.append(report)
    return [OutputGroupInfo(clang_tidy = depset(reports))]

clang_tidy = aspect(
    _clang_tidy_impl,
    attrs = {
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
        "_tidy": attr.label(default = "@conda//:bin/clang-tidy", allow_single_file = True),
    },
)
