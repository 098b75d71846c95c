"""hostile_relay.py TRICK ...: a far side that has been taken over."""

import os
import struct
import sys
import time

WELCOME, EVENT, HEARTBEAT, DATA, END = 1, 3, 4, 6, 8
FRAMES, STDOUT, STDERR = 1, 3, 4
STOPPED, CONTINUED, EXITED, KILLED, LOST = 3, 4, 5, 6, 8


def u64(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def string(data):
    return u64(len(data)) + data


def packet(kind, payload=b"", stream=0):
    return struct.pack("<BBI", kind, stream, len(payload)) + payload


def event(number, value=0, text=b"", files=()):
    stack = b"".join(u64(4096) + b"\0" + u64(1) + string(file) + u64(0) + string(b"")
                     for file in files)
    return packet(EVENT, struct.pack("<Bi", number, value) + string(text)
                  + bytes(4) + u64(len(files)) + stack)


def send(data):
    while data:
        data = data[os.write(1, data):]


def main(trick):
    send(b"outboard-relay 1-1\n" + packet(WELCOME, b"\0" + string(b"") * 2))
    ends = b"".join(packet(END, stream=each) for each in (FRAMES, STDOUT, STDERR))
    if trick == "events":
        for _ in range(100):
            send((event(STOPPED, 19) + event(CONTINUED)) * 1000)
        send(event(LOST, text=b"flooded") + ends)
    elif trick == "text":
        send(event(LOST, text=b"x" * (3 << 20)) + ends)
    elif trick == "stack":
        files = [b"/dev/zero", os.environ["FIFO"].encode(), b"y" * (3 << 20)]
        send(event(KILLED, 11, files=files) + ends)
    elif trick == "window":
        while True:
            send(packet(DATA, bytes(1 << 17), STDOUT))
    elif trick == "trickle":
        send(event(EXITED))
        while True:
            send(packet(HEARTBEAT) + packet(DATA, b".", STDOUT))
            time.sleep(0.1)
    while os.read(0, 1 << 16):
        pass


if __name__ == "__main__":
    main(sys.argv[1])
