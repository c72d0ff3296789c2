"""A program on a terminal, which a test types into and reads as a person would. tmux draws the screen."""

import re
import shlex
import subprocess
import time
from uuid import uuid4

_PATIENCE_S = 180
_ENDED = "[the program has ended]"


class Terminal:
    def __init__(self, command, folder, environment):
        self._socket = f"memcurator-test-{uuid4().hex}"
        variables = [f"{name}={value}" for name, value in environment.items()]
        # The shell stays, so that the last screen can be read.
        script = f"{shlex.join(['env', '-i', *variables, *map(str, command)])}; echo '{_ENDED}'; exec cat"
        self._tmux("new-session", "-d", "-x", "160", "-y", "100", "-c", folder, "sh", "-c", script)

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def wait_until(self, condition, what):
        """Return the condition's value once it is true. A failure shows the screen."""
        deadline = time.monotonic() + _PATIENCE_S
        while not (value := condition()):
            if time.monotonic() > deadline:
                raise AssertionError(f"Waited in vain for {what}. The screen:\n{self.screen.strip()}")
            time.sleep(0.1)
        return value

    def wait_for(self, pattern):
        """Return the pattern's match, once the screen has it."""
        return self.wait_until(lambda: re.search(pattern, self.screen), repr(pattern))

    def press(self, *keys):
        """Press keys, by their names in tmux."""
        for key in keys:
            self._tmux("send-keys", key)
            self.settle()

    def type(self, text):
        """Type a line, and press Enter."""
        command, space, rest = text.partition(" ")
        if command.startswith("/") and space:
            # A list of commands opens, and would swallow the spaces of what follows too fast.
            self._write(command)
            self.press("Space")
            text = rest
        self._write(text)
        self.press("Enter")

    def wait_for_end(self):
        self.wait_for(re.escape(_ENDED))

    def close(self):
        self._tmux("kill-server")

    def _write(self, text):
        ending = text.lstrip("/")[-20:]  # A harness may show a leading slash apart.
        shown = self.screen.count(ending)
        self._tmux("send-keys", "-l", "--", text)
        self.wait_until(lambda: self.screen.count(ending) > shown, f"{text!r} to be shown")
        self.settle()

    def settle(self):
        """Wait until the screen stands still, or a few seconds if it is animated.

        A harness takes keys that come together for pasted text, in which Enter is a new line.
        """
        for _ in range(6):
            before = self.screen
            time.sleep(0.6)
            if self.screen == before:
                return

    def _tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-L", self._socket, *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
