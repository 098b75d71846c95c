"""Frames, for peers that the tests play."""

import os
import struct

SETUP, HANGUP, RESULT, CALL = range(4)


def u64(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def string(text):
    return u64(len(text)) + text.encode()


def frame(opcode, payload=b"", sequence=0, tag=0):
    return u64(32 + len(payload), opcode, sequence, tag) + payload


def read_exactly(fd, size):
    data = b""
    while len(data) < size:
        more = os.read(fd, size - len(data))
        if not more:
            raise EOFError
        data += more
    return data


def read_frame(fd):
    """Returns (opcode, sequence, tag, payload)."""
    size, *header = struct.unpack("<4Q", read_exactly(fd, 32))
    return (*header, read_exactly(fd, size - 32))


def setup_payload(symbols):
    listed = b"".join(string(name) + u64(at) for name, at in symbols.items())
    return string("x86_64-pc-linux-gnu") + u64(4096, 0, len(symbols)) + listed


def setup_symbols(payload):
    at = 0

    def number():
        nonlocal at
        at += 8
        return struct.unpack_from("<Q", payload, at - 8)[0]

    def text():
        nonlocal at
        size = number()
        at += size
        return payload[at - size:at]

    text(), number()
    for _ in range(number()):
        text(), text()
    return {text().decode(): number() for _ in range(number())}
