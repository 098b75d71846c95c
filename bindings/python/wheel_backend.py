"""The build backend of PEP 517: CMake builds the package, and this packs it.

It needs only the standard library, so pip can build with no package index at hand.
The setting `build-dir` names a build to use, in place of a new one.
"""

import base64
import hashlib
import os
import platform
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.findall(r"project\(Outboard VERSION (\S+)",
                     (ROOT / "CMakeLists.txt").read_text(encoding="utf-8"))[0]
NAME = f"outboard-{VERSION}"
TAG = f"cp311-abi3-linux_{platform.machine()}"
METADATA = f"""\
Metadata-Version: 2.1
Name: outboard
Version: {VERSION}
Summary: Runs native code in a separate process, where a crash is only an exception
Requires-Python: >=3.11
Provides-Extra: arrays
Requires-Dist: numpy; extra == "arrays"
"""
WHEEL = f"Wheel-Version: 1.0\nGenerator: outboard\nRoot-Is-Purelib: false\nTag: {TAG}\n"

Settings = dict[str, str] | None


def build_package(build: Path) -> dict[str, bytes]:
    """The contents of each of the package's files, by its name in a wheel."""
    package = build / "python/outboard"
    if not package.is_dir():
        subprocess.check_call(
            ["cmake", "-S", ROOT, "-B", build, "-G", "Ninja", "--log-level=WARNING",
             "-DOUTBOARD_BUILD_TESTS=OFF", "-DOUTBOARD_CLANG=OFF",
             f"-DPython3_EXECUTABLE={sys.executable}"])
    if not package.is_dir():
        sys.exit("error: the headers of Python are missing; install python3-dev")
    subprocess.check_call(["cmake", "--build", build, "--target", "python-package"])
    return {f"outboard/{file.name}": file.read_bytes()
            for file in sorted(package.iterdir()) if file.is_file()}


def record_of(name: str, contents: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest())
    return f"{name},sha256={digest.decode().rstrip('=')},{len(contents)}\n"


def build_wheel(wheel_directory: str, config_settings: Settings = None,
                metadata_directory: str | None = None) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        files = build_package(Path((config_settings or {}).get("build-dir", scratch)))
    info = f"{NAME}.dist-info"
    files |= {f"{info}/METADATA": METADATA.encode(), f"{info}/WHEEL": WHEEL.encode()}
    records = "".join(record_of(*each) for each in files.items())
    files[f"{info}/RECORD"] = f"{records}{info}/RECORD,,\n".encode()

    path = Path(wheel_directory, f"{NAME}-{TAG}.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        for name, contents in files.items():
            entry = zipfile.ZipInfo(name)
            mode = 0o100755 if contents.startswith(b"\x7fELF") else 0o100644
            entry.external_attr = mode << 16
            wheel.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    return path.name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT)
    path = Path(sdist_directory, f"{NAME}.tar.gz")
    with tarfile.open(path, "w:gz") as archive, tempfile.NamedTemporaryFile() as info:
        for name in os.fsdecode(tracked).split("\0")[:-1]:
            archive.add(ROOT / name, f"{NAME}/{name}")
        Path(info.name).write_text(METADATA, encoding="utf-8")
        archive.add(info.name, f"{NAME}/PKG-INFO")
    return path.name
