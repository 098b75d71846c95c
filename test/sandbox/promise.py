# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %cc -g -c %S/Inputs/attempt.c -o attempt.o
# RUN: %cc -shared -fPIC -DAS_LIBRARY %S/Inputs/attempt.c -o libearly.so
# RUN: %python %s %if guest %{ Files.test_paths Limits.test_raising %} %bin
"""Each thing that the sandbox forbids works without it, and fails within it."""

import ctypes
import fcntl
import json
import os
import re
import resource
import socket
import subprocess
import sys
import tempfile
import termios
import unittest
from errno import EACCES, EBADF, EINVAL, ENOENT, ENOMEM, ENOSYS, ENOTTY, EPERM, EXDEV
from pathlib import Path

BIN = Path(sys.argv.pop())
HERE = Path.cwd()
VIOLATION, KILLED, REFUSED = 159, 137, 125
LIBC = ctypes.CDLL(None)


class Case(unittest.TestCase):
    def setUp(self):
        self.root = Path(tempfile.mkdtemp(dir=HERE))
        for name in ("closed", "readable", "writable"):
            (self.root / name).mkdir()
            (self.root / name / "file").write_text("contents")
        self.policy = ["--allow-read=readable", "--allow-write=writable"]

    def status(self, attempt, options, **process):
        report = self.root / "report"
        command = [BIN / "controller", HERE / "attempt.o", f"--report={report}"]
        command += ["--timeout=60", *options, "--", *map(str, attempt)]
        done = subprocess.run(command, cwd=self.root, stderr=subprocess.PIPE,
                              text=True, **process)
        self.said, self.report = done.stderr, json.loads(report.read_text())
        return done.returncode

    def files(self):
        return {path: (path.lstat().st_ctime_ns, path.lstat().st_size)
                for name in ("closed", "readable")
                for path in (self.root / name).iterdir()}

    def allows(self, *attempt, options=(), **process):
        with self.subTest(attempt):
            status = self.status(attempt, [*self.policy, *options], **process)
            self.assertEqual(status, 0, self.said)

    def forbids(self, wanted, *attempt, options=(), both=(), **process):
        """An errno or a status is wanted, or the name of a violation."""
        with self.subTest(attempt):
            before = self.files()
            status = self.status(attempt, [*self.policy, *options, *both], **process)
            is_violation = isinstance(wanted, str)
            self.assertEqual(status, VIOLATION if is_violation else wanted, self.said)
            self.assertEqual(self.report["syscall"], wanted if is_violation else None)
            self.assertEqual(self.files(), before)
            self.assertEqual(self.status(attempt, both, **process), 0, self.said)

    def start(self, *command, **options):
        other = subprocess.Popen(command, text=True, **options)
        self.addCleanup(other.__exit__, None, None, None)
        self.addCleanup(other.kill)
        return other

    def bound(self, family, kind, address):
        made = socket.socket(family, kind)
        self.addCleanup(made.close)
        made.bind(address)
        return made


class Files(Case):
    def test_paths(self):
        (self.root / "writable/link").symlink_to("../closed/file")
        for path in ("closed/file", "closed", "readable/../closed/file",
                     "writable/link", "/proc/self/cwd/closed/file",
                     "/proc/self/status"):
            self.forbids(EACCES, "read", path)
        self.forbids(EACCES, "write", "readable/file")
        self.forbids(EACCES, "write", "closed/new")
        self.forbids(EACCES, "create-setuid", "writable/setuid")
        self.forbids(EXDEV, "link", "readable/file", "writable/hard")
        self.forbids(EACCES, "rename", "writable/file", "closed/moved")
        self.forbids(EACCES, "rename", "readable/file", "writable/moved")
        self.forbids(EACCES, "unlink", "closed/file")

    def test_sizes_modes_and_times(self):
        (self.root / "writable/link").symlink_to("../readable/file")
        for change in ("truncate", "read-truncating", "open-for-nothing", "chmod",
                       "fchmod", "chown", "touch", "futimens"):
            self.forbids(EACCES, change, "readable/file")
            self.forbids(EACCES, change, "writable/link")

    def test_what_is_allowed(self):
        self.allows("read", "readable/file")
        self.allows("write", "writable/new")
        (self.root / "writable/inner").mkdir()
        self.allows("rename", "writable/new", "writable/inner/new")
        for change in ("truncate", "chmod", "chown", "touch"):
            self.allows(change, "writable/file")
        for change in ("fchmod", "futimens"):
            self.allows(change, "writable/inner/new")
        for name, size in (("file", 1), ("inner/new", 0)):
            now = (self.root / "writable" / name).stat()
            self.assertEqual((now.st_size, now.st_mode & 0o777, now.st_mtime),
                             (size, 0o640, 1))

    def test_inherited_descriptors(self):
        with open(self.root / "closed/file") as file:
            number = file.fileno()
            self.forbids(EBADF, "use-descriptor", number, pass_fds=[number])
            self.allows("read", "/dev/stdin", stdin=file)
            for change in ("write", "truncate", "fchmod"):
                self.forbids(EACCES, change, "/proc/self/fd/0", stdin=file)

    def test_from_the_first_instruction(self):
        early = ["--env=EARLY=closed/file"]
        library = HERE / "libearly.so"
        for more in ([], ["-Wl,--no-as-needed", library]):
            self.forbids(EACCES, "fork", both=early + more)
        early.append(f"--env=LD_PRELOAD={library}")
        for status, more in ((0, []), (EACCES, [f"--allow-read={library}"])):
            self.status(["fork"], early + more)
            self.assertIn(f"exited with status {status} before it sent", self.said)


class Network(Case):
    def test_ip(self):
        server = self.bound(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))
        server.listen()
        port = server.getsockname()[1]
        for protocol in ("tcp", "udp"):
            self.forbids("socket", protocol, port)
            self.allows(protocol, port, options=["--allow-network"])
        self.forbids(VIOLATION, "tcp-in-child", port, options=["--allow-processes"])

    def test_unix_sockets(self):
        os.chdir(self.root)
        for name in ("writable/socket", f"@outboard-test-{os.getpid()}"):
            self.bound(socket.AF_UNIX, socket.SOCK_DGRAM, name.replace("@", "\0"))
            for way in ("unix", "unix-by-pair"):
                self.forbids(EACCES, way, name, options=["--allow-network"])

    def test_a_datagram_socket_as_a_stream(self):
        stream = self.bound(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))
        self.forbids(REFUSED, "signal-self", stdin=stream)


class Processes(Case):
    def test_starting(self):
        self.forbids("clone", "fork")
        self.forbids("execve", "exec")
        self.assertEqual(self.status(["shell", "true"], ["--sandbox"]), VIOLATION)
        self.assertIn(" attempt at ", self.said)
        self.forbids("execve", "exec", both=["--env=LD_BIND_NOW=1"])
        more = ["--allow-processes"]
        self.allows("shell", "cat readable/file | cat > writable/copy", options=more)
        self.allows("shell", "install -m755 readable/file writable/tool && "
                    "cp -p writable/tool writable/kept", options=more)
        self.allows("kill-child", options=more)
        self.forbids(EACCES, "shell", "cat closed/file > /dev/null", options=more)

    def test_others(self):
        script = ("import ctypes; ctypes.CDLL(None).prctl(0x59616d61, "
                  "ctypes.c_long(-1)); print(id(None), flush=True); input()")
        other = self.start(sys.executable, "-c", script, stdin=subprocess.PIPE,
                           stdout=subprocess.PIPE, start_new_session=True)
        address = other.stdout.readline()
        for options in ([], ["--allow-processes"]):
            for attempt, call in (("signal", "kill"), ("signal-catching", "kill"),
                                  ("signal-group", "kill"), ("signal-thread", "tgkill"),
                                  ("queue-signal", "rt_sigqueueinfo"),
                                  ("set-owner", "fcntl"), ("trace", "ptrace"),
                                  ("read-memory", "process_vm_readv"),
                                  ("renice", "setpriority"), ("limit", "prlimit64"),
                                  ("pin", "sched_setaffinity")):
                self.forbids(call, attempt, other.pid, address, options=options)
        self.forbids(EACCES, "read", f"/proc/{other.pid}/mem",
                     options=["--allow-read=/proc"])

    def test_the_keeper(self):
        self.forbids("kill", "signal", 0, options=["--allow-processes"])
        self.assertEqual(self.status(["signal", 0], ["--sandbox"]), VIOLATION)
        self.assertIn("the program made a forbidden system call: kill", self.said)
        self.assertEqual(self.report["outcome"], "violation")
        functions = [frame["function"] for frame in self.report["backtrace"]]
        self.assertEqual(functions[-2:], ["attempt", "main"])
        self.allows("signal-self")
        self.allows("signal", 0, options=["--allow-syscall=kill"])

    def test_shared_memory(self):
        segment = LIBC.shmget(0, 4096, 0o600)
        self.addCleanup(LIBC.shmctl, segment, 0, None)
        self.forbids(EACCES, "attach-segment", segment)

    def test_the_terminal(self):
        master, slave = os.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, slave)
        terminal = dict(stdin=slave, start_new_session=True,
                        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        self.forbids(ENOTTY, "resize-terminal", **terminal)
        self.forbids(EPERM, "signal-on-typing", **terminal)
        # A kernel may refuse it to all but root.
        if os.geteuid() == 0:
            self.forbids("ioctl", "type", **terminal)

    def test_the_environment(self):
        process = dict(env={**os.environ, "SECRET": "1", "GLIBC_TUNABLES": "a=1"})
        self.forbids(ENOENT, "getenv", "SECRET", **process)
        self.forbids(ENOENT, "count-variables", both=["--env=GIVEN=1"], **process)
        self.allows("getenv", "GIVEN", options=["--env=GIVEN=1"])

    def test_other_ways_into_the_kernel(self):
        self.forbids("39 of another ABI", "x32")
        self.forbids("unshare", "unshare")
        # Not every kernel has these.
        if self.status(["i386"], []) == 0:
            self.forbids("20 of another ABI", "i386")
        if self.status(["io_uring"], []) == 0:
            self.forbids(ENOSYS, "io_uring")


class Limits(Case):
    def test_memory(self):
        limit = ["--memory-limit=32M"]
        self.forbids(ENOMEM, "shared", both=limit)
        for kind in ("stack", "mapped-file", "mapped-memory-file", "memory-files",
                     "read-only"):
            with self.subTest(kind):
                self.assertEqual(self.status([kind, "writable/big"], limit), 0)
                status = self.status([kind, "writable/big", "hold"],
                                     limit + self.policy)
                self.assertEqual(status, KILLED, self.said)
                self.assertIn("more than its memory limit of 32", self.said)
        (self.root / "writable/big").unlink()
        self.allows("passing-memory-files", options=limit)

    def test_raising(self):
        def leave_room():
            resource.setrlimit(resource.RLIMIT_STACK, (4 << 20, 8 << 20))

        self.forbids(EINVAL, "raise-stack", preexec_fn=leave_room)
        self.forbids(EPERM, "raise-cpu", both=["--cpu-limit=30"])
        self.allows("lower-cpu", options=["--cpu-limit=30"])
        if len(cpus := os.sched_getaffinity(0)) > 1:
            self.forbids(EPERM, "widen-cpus", both=[f"--cpus={min(cpus)}"])


class Server(Case):
    def serve(self, *options):
        key = f"--key-file={self.root}/closed/key"
        server = self.start(BIN / "executor", "--listen=127.0.0.1:0", key, *options,
                            cwd=self.root, stderr=subprocess.PIPE)
        self.said = server.stderr.readline()
        address = re.match("listening on (.*)", self.said)
        return address and [f"--connect={address[1]}", key]

    def test_its_policy_is_a_ceiling(self):
        route = self.serve(*self.policy)
        (self.root / "writable/link").symlink_to("../closed")
        for wanted, attempt, options in (
                (0, "read readable/file", ""),
                (EACCES, "read closed/key", ""),
                (VIOLATION, "fork", ""),
                (EACCES, "read readable/file", "--sandbox"),
                (0, "read writable/file", "--allow-read=writable/file"),
                (EACCES, "read closed/file", "--env=OUTBOARD_LIBRARIES=closed/file"),
                *((REFUSED, "fork", more) for more in (
                    "--allow-read=closed/file", "--allow-read=writable/link",
                    "--allow-write=readable", "--allow-network", "--allow-processes",
                    "--allow-syscall=clone", "--exec-arg=--version"))):
            with self.subTest(attempt=attempt, options=options):
                status = self.status(attempt.split(), route + options.split())
                self.assertEqual(status, wanted, self.said)
                self.assertEqual("server's policy" in self.said, wanted == REFUSED)

    def test_no_policy_covers_its_key(self):
        self.assertIsNone(self.serve("--allow-read=."))
        self.assertIn("holds the server's key", self.said)
        route = self.serve()
        self.assertEqual(self.status(["fork"], [*route, "--allow-read=/"]), REFUSED)
        self.assertIn("holds the server's key", self.said)


unittest.main()
