"""Tests by what a user sees. Run `lit -sv build/test`, or name a part of it."""

import glob
import os
import platform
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

config.substitutions.append(("%host_bin", bin_dir))
compilers = config.llvm_bin_dir

# Inside utils/with-aarch64, -Dguest has the code compiled for the guest, and run there.
# A test that needs the executor here, or a runtime that the guest lacks, says so.
if "guest" in globals()["lit_config"].params:
    config.available_features |= {"aarch64", "guest"}
    config.test_exec_root = os.path.join(config.outboard_build_dir, "guest", "test")
    for name in ("OUTBOARD_GUEST", "OUTBOARD_GUEST_KEY", "TMPDIR"):
        config.environment[name] = os.environ[name]
    config.environment["HOST_BIN"] = bin_dir
    config.environment["LLVM_BIN"] = config.llvm_bin_dir
    bin_dir = compilers = os.path.join(inputs, "guest")
    config.environment["PATH"] = bin_dir + os.pathsep + config.environment["PATH"]
    emulator = "qemu-aarch64 -L /usr/aarch64-linux-gnu"
else:
    config.available_features.add(platform.machine())
    emulator = ""
config.environment["EMULATOR"] = emulator
is_x86 = "x86_64" in config.available_features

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
    ("%clangxx", os.path.join(compilers, "clang++")),
    ("%clang", os.path.join(compilers, "clang")),
    ("%cxx", "g++"),
    ("%cc", "gcc"),
    # Whichever of the two ways to reach a thread-local variable isn't the default.
    ("%other_dialect", "-mtls-dialect=" + ("gnu2" if is_x86 else "trad")),
    ("%python", sys.executable),
    ("%orc_runtime", orc_runtimes[0] if orc_runtimes else "liborc_rt.a"),
    # `%as_native inputs...` compares the controller and a JIT with a native run.
    ("%as_native", f"{sys.executable} {inputs}/as_native.py {bin_dir}"),
    # `%exits N command...` fails unless the command's exit status is N.
    ("%exits", os.path.join(inputs, "exits.sh")),
]
