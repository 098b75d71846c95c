#!/usr/bin/env python3
"""mock_executor.py filedescs=IN,OUT FAULT: commits the fault, and lives on."""

import os
import signal
import sys

from wire import (CALL, HANGUP, RESULT, SETUP, frame, read_frame, setup_payload,
                  string, u64)

source, sink = map(int, sys.argv[1].split("=")[1].split(","))
fault = sys.argv[2]

PREFIX = "__llvm_orc_SimpleExecutor"
NAMES = [
    *(PREFIX + "DylibManager_" + name
      for name in ("Instance", "open_wrapper", "resolve_wrapper")),
    *(PREFIX + "MemoryManager_" + name
      for name in ("Instance", "reserve_wrapper", "initialize_wrapper")),
    "__llvm_orc_bootstrap_run_as_main_wrapper",
    "llvm_orc_registerEHFrameAllocAction",
    "llvm_orc_deregisterEHFrameAllocAction",
]
if fault.startswith("lacks="):
    NAMES = [name for name in NAMES if fault[6:] not in name]
setup = frame(SETUP, setup_payload({n: 8 * i for i, n in enumerate(NAMES, 1)}))

os.write(sink, {
    "silent": b"",
    "text": b"Last login: Tuesday\n",
    "short-text": b"hi\n",
    "not-setup": frame(CALL),
    "setup-count": frame(SETUP, string("x") + u64(4096, 1 << 60)),
    "half-setup": setup[:50],
    "too-small": setup + u64(31, RESULT, 0, 0),
    "too-large": setup + u64(1 << 40, RESULT, 0, 0),
    "opcode": setup + frame(9),
    "second-setup": setup + setup,
    "stray-result": setup + frame(RESULT, sequence=2**64 - 1),
    "empty-hangup": setup + frame(HANGUP),
    "hangup-count": setup + frame(HANGUP, b"\1" + u64(1 << 60)),
    "hangup-error": setup + frame(HANGUP, b"\1" + string("disk on fire")),
    "half-frame": setup + u64(1 << 30, RESULT, 0, 0),
}.get(fault, setup))

if fault == "close":
    os.close(sink)
if fault == "exit":
    os._exit(3)

try:
    while fault == "flood":
        os.write(sink, frame(CALL, tag=1) * 1000)
    while True:
        opcode, sequence, _, payload = read_frame(source)
        if opcode == HANGUP:
            print("mock was told:", payload[9:].decode(), flush=True)
        elif fault == "result-count":
            os.write(sink, frame(RESULT, b"\0" + u64(1 << 60), sequence))
except (EOFError, OSError):
    signal.pause()
