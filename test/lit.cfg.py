"""Tests by what a user sees. Run `lit -sv build/test`, or name a part of it."""

import glob
import os
import sys

import lit.formats

config = globals()["config"]

config.name = "Outboard"
config.test_format = lit.formats.ShTest()
# The tests are written for bash. LLVM 23's constructor refuses that choice.
config.test_format.execute_external = True
config.suffixes = [".c", ".cpp", ".ll", ".s", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.outboard_build_dir, "test")

bin_dir = os.path.join(config.outboard_build_dir, "bin")
inputs = os.path.join(config.test_source_root, "Inputs")
config.environment["PATH"] = os.pathsep.join(
    [
        config.llvm_bin_dir,
        # Scripts get lit's own interpreter, and not a version manager's wrapper.
        os.path.dirname(sys.executable),
        os.environ["PATH"],
        "/usr/sbin",
        "/sbin",
    ]
)
config.environment["PYTHONPATH"] = inputs
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"

orc_runtimes = glob.glob(
    config.llvm_bin_dir + "/../lib/clang/*/lib/**/liborc_rt*.a", recursive=True
)

if config.has_repl:
    config.available_features.add("repl")

# Where one name starts another, the longer comes first.
config.substitutions += [
    ("%controller", os.path.join(bin_dir, "controller")),
    ("%confined", os.path.join(bin_dir, "controller") + " --sandbox"),
    ("%executor", os.path.join(bin_dir, "executor")),
    ("%jit", os.path.join(bin_dir, "jit-driver")),
    ("%repl", os.path.join(bin_dir, "repl")),
    ("%bin", bin_dir),
    ("%build_dir", config.outboard_build_dir),
    ("%{source_dir}", config.outboard_source_dir),
    ("%inputs", inputs),
    ("%mutations", globals()["lit_config"].params.get("mutations", "260")),
    ("%cmake", config.cmake),
    ("%clangxx", os.path.join(config.llvm_bin_dir, "clang++")),
    ("%clang", os.path.join(config.llvm_bin_dir, "clang")),
    ("%cxx", "g++"),
    ("%cc", "gcc"),
    ("%python", sys.executable),
    ("%orc_runtime", orc_runtimes[0] if orc_runtimes else "liborc_rt.a"),
    # `%as_native inputs...` compares the controller and a JIT with a native run.
    ("%as_native", f"{sys.executable} {inputs}/as_native.py {bin_dir}"),
    # `%exits N command...` fails unless the command's exit status is N.
    ("%exits", os.path.join(inputs, "exits.sh")),
]
