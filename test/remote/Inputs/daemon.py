"""A server that lasts for a whole file of tests."""

import atexit
import os
import subprocess
import sys
import threading

from remote import read_until


def start_daemon(command, ready, **options):
    """Returns once it has logged the pattern. The rest goes to standard error."""
    daemon = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        **options,
    )
    atexit.register(daemon.wait)
    atexit.register(daemon.kill)
    log = daemon.stdout.fileno()
    read_until(log, ready)

    def copy_log():
        while text := os.read(log, 65536):
            os.write(sys.stderr.fileno(), text)

    threading.Thread(target=copy_log, daemon=True).start()
    return daemon
