workspace(name = "tenon")

load("//tools/toolchain:repositories.bzl", "tenon_repositories")

tenon_repositories()

register_toolchains("@conda//toolchain")
