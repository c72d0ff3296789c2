"""Starts each real harness in a scratch home, with a dummy key, and with the mock as its model."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

from support.harnesses.terminal import Terminal
from support.harnesses.wire import Call

_BUSY = re.compile(r"esc to (?:interrupt|cancel)", re.IGNORECASE)


class Launcher:
    """One harness in one project's folder. A subclass says how it is configured, and what its screen and tools are."""

    name: str
    """Its name in `memcurator setup`, and the folder that `install.sh` puts it in."""
    program: str
    arguments: tuple[str, ...] = ()
    """What it is always given on a terminal."""
    ready: str
    """A pattern that its screen has once it takes a prompt."""
    permission: tuple[str, str] | None = None
    """A pattern of its request for permission to call a tool, and the key that allows the call once."""
    quit_command: str
    remember_command: str

    def __init__(self, programs, mock, home, folder):
        self.mock = mock
        self.home = home
        self.folder = folder
        self.path = programs / self.name / self.program
        (temporary := home.parent / "tmp").mkdir(exist_ok=True)
        # memcurator is not on this PATH, so nothing that `setup` installs can depend on it.
        self.environment = {
            "PATH": os.pathsep.join(map(str, [programs / "bin", self.path.parent, "/usr/bin", "/bin"])),
            "HOME": str(home),
            "TMPDIR": str(temporary),
            "MEMCURATOR_HOME": os.environ["MEMCURATOR_HOME"],
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
        }
        self.environment |= self.configure()
        self._terminals = []

    def configure(self):
        """Write its settings into the home folder, and return the variables that it needs."""
        raise NotImplementedError

    def shell_call(self, command):
        """Return the reply with which the model runs a command."""
        raise NotImplementedError

    def run(self, *arguments, stdin=""):
        """Run it without a terminal, and return the finished process."""
        options = {"cwd": self.folder, "env": self.environment, "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run([self.path, *arguments], input=stdin, **options)

    def start(self, *arguments):
        """Start it on a terminal, and return that once it takes a prompt."""
        terminal = Terminal([self.path, *self.arguments, *arguments], self.folder, self.environment)
        self._terminals.append(terminal)
        self.wait_until_ready(terminal)
        return terminal

    def wait_until_ready(self, terminal):
        terminal.wait_for(self.ready)

    def say(self, terminal, prompt):
        """Type a prompt, and allow the tool calls that follow, until the mock's default reply is shown."""
        reply = self.mock.default.text
        shown = terminal.screen.count(reply)

        def has_replied():
            if self.permission and re.search(self.permission[0], terminal.screen):
                terminal.press(self.permission[1])
            return terminal.screen.count(reply) > shown

        terminal.type(prompt)
        terminal.wait_until(has_replied, f"the reply to {prompt!r}")
        self.wait_until_idle(terminal)

    def wait_until_idle(self, terminal):
        terminal.wait_until(lambda: not _BUSY.search(terminal.screen), "the end of the turn")

    def quit(self, terminal):
        terminal.type(self.quit_command)
        terminal.wait_for_end()

    def talk(self, *prompts, arguments=()):
        """Have a whole conversation, and return the requests of it that offered tools."""
        before = len(self.mock.requests)
        terminal = self.start(*arguments)
        for prompt in prompts:
            self.say(terminal, prompt)
        self.quit(terminal)
        return [request for request in self.mock.requests[before:] if request.tools]

    def close(self):
        for terminal in self._terminals:
            terminal.close()

    def _write(self, path, content):
        file = Path(self.home, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))


class ClaudeCode(Launcher):
    name = "claude-code"
    program = "node_modules/.bin/claude"
    # Its automatic mode asks the model whether each command is safe.
    arguments = ("--permission-mode", "default")
    ready = r"for shortcuts|mode on"
    quit_command = "/exit"
    remember_command = "/remember"

    def configure(self):
        key = "dummy-key"
        answered = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [key]},
            "projects": {str(self.folder): {"hasTrustDialogAccepted": True}},
        }
        self._write(".claude.json", answered)
        return {
            "ANTHROPIC_BASE_URL": self.mock.url,
            "ANTHROPIC_API_KEY": key,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def shell_call(self, command):
        return Call("Bash", {"command": command})


class Codex(Launcher):
    name = "codex"
    program = "node_modules/.bin/codex"
    ready = r"(?s)\A(?!.*loading).*for shortcuts"
    quit_command = "/quit"
    remember_command = "$remember"

    def configure(self):
        lines = [
            'model_provider = "mock"',
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "features.daemon_updates = false",
            # A conversation lives on in Codex's daemon after the terminal is closed, and ends only after this delay.
            "thread_unload_delay_secs = 1",
            # The scratch home is under /tmp, where the sandbox would allow what it forbids in a real home.
            "sandbox_workspace_write.exclude_slash_tmp = true",
            "[model_providers.mock]",
            'name = "mock"',
            f'base_url = "{self.mock.url}/v1"',
            'env_key = "DUMMY_KEY"',
            f"[projects.{json.dumps(str(self.folder))}]",
            'trust_level = "trusted"',
        ]
        self._write(".codex/config.toml", "\n".join(lines) + "\n")
        return {"DUMMY_KEY": "dummy-key"}

    def wait_until_ready(self, terminal):
        """Also trust the hooks, as `memcurator setup` tells the person to."""
        settings = (self.home / ".codex/config.toml").read_text()
        if (self.home / ".codex/hooks.json").exists() and "trusted_hash" not in settings:
            terminal.wait_for("Trust all and continue")
            terminal.press("Down", "Enter")
        super().wait_until_ready(terminal)

    def shell_call(self, command):
        arguments = json.dumps({"cmd": command, "yield_time_ms": 30_000})
        return Call("exec", f"text(await tools.exec_command({arguments}))", namespace="functions")


class GeminiCli(Launcher):
    name = "gemini-cli"
    program = "node_modules/.bin/gemini"
    ready = "Type your message"
    permission = ("Allow once", "Enter")
    quit_command = "/quit"
    remember_command = "Remember this:"

    def configure(self):
        settings = {
            "model": {"name": "gemini-2.5-pro"},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self._write(".gemini/settings.json", settings)
        self._write(".gemini/trustedFolders.json", {str(self.folder): "TRUST_FOLDER"})
        return {"GOOGLE_GEMINI_BASE_URL": self.mock.url, "GEMINI_API_KEY": "dummy-key"}

    def wait_until_ready(self, terminal):
        """Also wait for it to open its transcript. It shows its prompt earlier, and may lose what is typed there."""
        started = time.time()
        super().wait_until_ready(terminal)
        chats = self.home / ".gemini/tmp"
        terminal.wait_until(lambda: any(f.stat().st_mtime > started for f in chats.glob("*/chats/*")), "a transcript")
        terminal.settle()

    def shell_call(self, command):
        return Call("run_shell_command", {"command": command})


class DeepAgents(Launcher):
    name = "deepagents"
    program = "bin/dcode"
    # Its JavaScript interpreter fails to start in time on a busy machine.
    arguments = ("--model", "anthropic:claude-sonnet-4-5", "--no-interpreter")
    ready = r"(?s)\A(?!.*(?:Connecting|Resuming|Loading)).*Context: "
    permission = (r"Approve \(y\)", "y")
    quit_command = "/quit"
    remember_command = "/remember"

    def configure(self):
        self._write(".deepagents/.state/onboarding_complete", "1\n")
        return {
            "ANTHROPIC_BASE_URL": self.mock.url,
            "ANTHROPIC_API_KEY": "dummy-key",
            "DEEPAGENTS_CODE_OFFLINE": "1",
            "DEEPAGENTS_CODE_NO_UPDATE_CHECK": "1",
            "DEEPAGENTS_CODE_AUTO_UPDATE": "0",
            "DEEPAGENTS_CODE_PRICES_AUTO_UPDATE": "0",
            "DEEPAGENTS_CODE_PLUGIN_AUTO_UPDATE": "0",
            "DEEPAGENTS_CODE_RIPGREP_INSTALLER": "system",
            "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        }

    def wait_until_ready(self, terminal):
        """Also wait for its server. The screen looks ready for a moment before that is started."""
        terminal.wait_for("Connecting|Resuming")
        super().wait_until_ready(terminal)

    def shell_call(self, command):
        return Call("execute", {"command": command})


LAUNCHERS = {launcher.name: launcher for launcher in (ClaudeCode, Codex, GeminiCli, DeepAgents)}
