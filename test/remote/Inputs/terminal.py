"""A pseudo-terminal, for a child to have as its controlling one."""

import fcntl
import os
import struct
import termios

from remote import read_until


class Terminal:
    def __init__(self, test, columns=80):
        self.master, self.slave = os.openpty()
        test.addCleanup(os.close, self.master)
        test.addCleanup(os.close, self.slave)
        fcntl.ioctl(
            self.slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0)
        )
        # For Child.
        self.options = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.options["start_new_session"] = True
        self.options["preexec_fn"] = lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    def type(self, text):
        os.write(self.master, text.encode())

    def shows(self, pattern):
        return read_until(self.master, pattern)
