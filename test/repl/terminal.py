# RUN: %if !guest %{ rm -rf %t && %python %s %t/here %repl %}
# RUN: %python %s %t/far %repl --via=env
"""terminal.py STATE REPL...: works the REPL through a pseudo-terminal."""

import os
import pty
import signal
import sys

state, *command = sys.argv[1:]
signal.alarm(60)
PROMPT, MORE = "c++>\033[0m ", "...>\033[0m "


class Session:
    def __init__(self):
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.environ.update(TERM="xterm", XDG_STATE_HOME=state, HOME=state)
            os.execv(command[0], command)
        self.unread = ""
        self.expect(PROMPT)

    def expect(self, text):
        """Returns what came before the text."""
        while text not in self.unread:
            more = os.read(self.terminal, 4096).decode()
            print(more, end="", file=sys.stderr, flush=True)
            self.unread += more
        before, self.unread = self.unread.split(text, 1)
        return before

    def send(self, keys, then=PROMPT):
        os.write(self.terminal, keys.encode())
        return self.expect(then)

    def enter(self, keys):
        """Types a line, and returns its output."""
        self.send(keys + "\r", "\n")
        return self.expect(PROMPT)

    def leave(self):
        os.write(self.terminal, b"\x04")
        assert os.waitpid(self.pid, 0)[1] == 0


repl = Session()
repl.enter("#include <stdio.h>")
repl.enter("struct { int quantity = 40; } basket;")

# Editing, history and completion.
assert "(int) 12" in repl.enter("2x\x7f\x011")
assert "(int) 13" in repl.enter("\033[A + 1")
assert "(int) 40" in repl.enter("bask\t.qu\t")

# Values and diagnostics have colour.
assert "\033[" in repl.enter("1")
assert "\033[" in repl.enter("nonsense").split("error")[0]

repl.send("int twice(int n) {\r", MORE)
repl.send("return 2 * n;\r", MORE)
repl.enter("}")
assert "(int) 8" in repl.enter("twice(4)")

# Ctrl-C at the prompt drops all of an unfinished input.
repl.send("basket.quantity = (\r", MORE)
repl.send("1234", "1234")
assert "error" not in repl.send("\x03")

repl.send('basket.quantity = 0; printf("spin%s\\n", "ning"); '
          "for (volatile int on = 1; on;);\r", "spinning")
said = repl.send("\x03")
assert "interrupted" in said and "<top level>" in said
assert "(int) 40" in repl.enter("basket.quantity")

repl.send('int n; printf("how %s?\\n", "many"); scanf("%d", &n);\r', "how many?")
repl.send("21\r")
assert "(int) 42" in repl.enter("twice(n)")
repl.enter("100 + 11")
repl.leave()

repl = Session()
assert "(int) 111" in repl.enter("\033[A")
repl.leave()
