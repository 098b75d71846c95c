"""mock_controller.py EXECUTOR FAULT...: prints how the executor takes each."""

import os
import subprocess
import sys

from wire import (CALL, HANGUP, RESULT, SETUP, frame, read_frame, setup_symbols,
                  string, u64)

for fault in sys.argv[2:]:
    their_in, sink = os.pipe()
    source, their_out = os.pipe()
    executor = subprocess.Popen(
        [sys.argv[1], f"filedescs={their_in},{their_out}"],
        pass_fds=(their_in, their_out), stderr=subprocess.DEVNULL)
    os.close(their_in)
    os.close(their_out)
    symbols = setup_symbols(read_frame(source)[3])
    read_strings = symbols["__llvm_orc_bootstrap_mem_read_strings_wrapper"]

    os.write(sink, {
        "hangup": frame(HANGUP, b"\0"),
        "hangup-error": frame(HANGUP, b"\1" + string("bored")),
        "close": b"",
        "half-frame": frame(CALL, b"12345678")[:36],
        "too-small": u64(8, CALL, 0, 0),
        "too-large": u64(1 << 40, CALL, 0, 0),
        "opcode": frame(4),
        "setup": frame(SETUP),
        "stray-result": frame(RESULT, sequence=2**64 - 2),
        "empty-hangup": frame(HANGUP),
        "count": frame(CALL, u64(1 << 60), tag=read_strings),
        "text": b"GET / HTTP/1.1\r\n",
    }[fault])
    if fault in ("close", "half-frame"):
        os.close(sink)
    try:
        opcode, _, _, payload = read_frame(source)
        assert opcode == HANGUP
        said = payload[9:].decode()
    except EOFError:
        said = "nothing"
    print(f"{fault}: status {executor.wait()}, said {said}")
