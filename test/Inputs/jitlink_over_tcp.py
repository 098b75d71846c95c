"""jitlink_over_tcp.py EXECUTOR OBJECT: runs llvm-jitlink against `listen=`."""

import socket
import subprocess
import sys


def is_listening(port):
    with open("/proc/net/tcp") as table:
        return any(fields[1].endswith(f":{port:04X}") and fields[3] == "0A"
                   for fields in map(str.split, table))


# Holding the port, bound but not listening, keeps other tests from being given it.
with socket.socket() as holder:
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    port = holder.getsockname()[1]
    executor = subprocess.Popen([sys.argv[1], f"listen=127.0.0.1:{port}"],
                                stdout=subprocess.PIPE, text=True)
    # This form prints nothing when it is ready, and takes only one connection.
    while not is_listening(port):
        assert executor.poll() is None
    jitlink = subprocess.Popen(
        ["llvm-jitlink", f"--oop-executor-connect=127.0.0.1:{port}", sys.argv[2]])
    print(executor.stdout.readline())
    # On a socket, a stock controller never finishes disconnecting.
    jitlink.kill()
    jitlink.wait()
    executor.wait()
