"""terminal.py COMMAND: works a program from an interactive shell on a pty.

The program echoes each line that it reads as "got LINE", and prints "ready"
first. With the argument "flood" it prints for ever.
"""

import os
import pty
import signal
import sys

command = " ".join(sys.argv[1:])
signal.alarm(60)
pid, terminal = pty.fork()
if pid == 0:
    for name in ("SIGINT", "SIGPIPE", "SIGTSTP", "SIGTTIN", "SIGTTOU"):
        signal.signal(signal.Signals[name], signal.SIG_DFL)
    os.environ.update(PS1="prompt> ", TERM="dumb", HISTFILE="")
    os.execvp("bash", ["bash", "--norc", "--noediting", "-i"])

unread = ""


def expect(text):
    """Returns what came before the text."""
    global unread
    while text not in unread:
        more = os.read(terminal, 4096).decode()
        print(more, end="", file=sys.stderr, flush=True)
        unread += more
    before, unread = unread.split(text, 1)
    return before


def send(keys, then):
    os.write(terminal, keys.encode())
    return expect(then)


def last_status():
    send("echo status=$?.\n", "status=$?.")
    expect("status=")
    status = expect(".")
    expect("prompt> ")
    return status


expect("prompt> ")
send(command + "\n", "ready")
send("one\n", "got one")
print("stopped" if "Stopped" in send("\x1a", "prompt> ") else "not stopped")
send("fg\n", command)
send("two\n", "got two")
send("\x04", "prompt> ")
print("end of input:", last_status())

# The input has ended by the time it resumes, so it exits at once.
send(command + "\n", "ready")
send("\x1a", "prompt> ")
send("fg\n\x04", "prompt> ")
print("resumed to exit:", last_status())

# A shell abandons a list only if the command died of SIGINT itself.
send(command + "; echo went$((0))on\n", "ready")
said = send("\x03", "prompt> ")
print("interrupt:", last_status(), "went0on" in said, "error" in said)

said = send(command + " flood | head -1; (exit ${PIPESTATUS[0]})\n", "prompt> ")
print("closed pipe:", last_status(), "error" in said)
os.write(terminal, b"exit\n")
os.waitpid(pid, 0)
