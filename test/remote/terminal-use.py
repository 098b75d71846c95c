# RUN: %python %s
"""A far program at a real terminal, under a shell's job control."""

import shlex
import unittest

import remote
from remote import CONTROLLER, Child, Run, Watched, program, scratch_file
from terminal import Terminal


class Direct(unittest.TestCase):
    def test_prompts_lines_and_end_of_input(self):
        terminal = Terminal(self, columns=93)
        run = Run(self, ["--via=env"], "converse", **terminal.options)
        terminal.shows(r"\A93 columns\r\nname\? ")
        terminal.type("Adx\x7fa\n")
        terminal.shows(r"\r\nhello, Ada\r\nname\? ")
        terminal.type("\x04")
        run.finish(5, "exited")

    def test_command_may_ask_for_a_password(self):
        script = (
            'printf "password: " >/dev/tty; read -r word </dev/tty; WORD=$word exec'
            ' "$@"'
        )
        terminal = Terminal(self)
        route = ["--via=" + shlex.join(["sh", "-c", script, "sh"])]
        run = Run(self, route, "converse", **terminal.options)
        terminal.shows("password: ")
        terminal.type("sesame\n")
        # The terminal is the controller's again.
        terminal.shows(r"name\? ")
        terminal.type("Ada\n\x04")
        terminal.shows("hello, Ada")
        run.finish(5, "exited")


class JobControl(unittest.TestCase):
    def setUp(self):
        self.terminal = Terminal(self)
        shell = [
            "env",
            "PS1=ready> ",
            "bash",
            "--norc",
            "--noediting",
            "+o",
            "history",
            "-i",
        ]
        Child(self, shell, **self.terminal.options)
        self.terminal.shows("ready> ")

    def start(self, mode, after=""):
        self.terminal.type(
            f"{CONTROLLER} --via=env --heartbeat-timeout=1 {program()} --"
            f" {mode} {after}\n"
        )
        far = Watched(int(self.terminal.shows(r"(?m)(?:^|> )(\d+) \d+\r\n")[1]))
        self.addCleanup(far.kill)
        return far

    def test_ctrl_c(self):
        far = self.start("echo")
        self.terminal.type("\x03")
        self.terminal.shows("ready> ")
        self.terminal.type("echo status=$?\n")
        self.terminal.shows("status=130")
        self.assertTrue(far.ends())

    def test_ctrl_z_outlasts_the_heartbeat_timeout(self):
        far = self.start("echo")
        self.terminal.type("\x1a")
        self.terminal.shows("Stopped(?s:.*)ready> ")
        self.assertFalse(far.ends(within=3))
        self.terminal.type("fg; echo status=$?\n")
        self.terminal.shows("-- echo *\r\n")
        self.terminal.type("again\n\x04")
        self.terminal.shows("again\r\nagain\r\nstatus=0")

    def test_background_job_leaves_the_typing_to_the_shell(self):
        self.start("echo", "&")
        gate = scratch_file()
        # The second line waits in the terminal, where the controller can see it.
        self.terminal.type(
            f"mkfifo {gate}; read -r -t 0.5 <>{gate}\necho sum=$((1 + 2)); jobs\n"
        )
        self.terminal.shows("sum=3\r\n.*Running")


remote.main()
