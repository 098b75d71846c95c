"""signal_controller.py SIGNAL COMMAND...

Sends the signal to the command, or with WHOLE_GROUP set to its group, once it has
printed a line. Then waits for every descendant, so that one which is left running
fails the test.
"""

import os
import signal
import subprocess
import sys

from ending import adopt_orphans

signal.alarm(60)
adopt_orphans()
controller = subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE, process_group=0,
                              stderr=subprocess.STDOUT, text=True)
print(controller.stdout.readline(), end="")
send = os.killpg if "WHOLE_GROUP" in os.environ else os.kill
send(controller.pid, signal.Signals[sys.argv[1]])
print(controller.stdout.read(), end="")
print("status", controller.wait())
try:
    while True:
        os.wait()
except ChildProcessError:
    print("no process remains")
