"""Gemini CLI as a provider."""

import json
import re
import uuid

from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.providers import Reply
from memcurator.agents.models.providers.harness import HarnessProvider, Question
from memcurator.storage.memory.harnesses import GEMINI_CLI

_OPTIONS = ("--extensions=none", "--allowed-mcp-server-names=none", "--output-format=stream-json")
_SETTINGS = {
    "tools": {"core": [], "discoveryCommand": ""},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "ide": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "context": {"fileName": "NONE.md", "includeDirectoryTree": False},
    "general": {"maxAttempts": 1},
}
# Where it passes over the folder's settings, or an administrator's win, this still takes every tool away.
_POLICY = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
_VARIABLES = {
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "true",
    # Its sandbox would put the prompt on a command line, and would not see our files.
    "GEMINI_SANDBOX": "false",
    "NO_BROWSER": "true",
}
_SIGN_IN_FAILED = 41


class GeminiCli(HarnessProvider):
    oldest = (0, 72, 0)
    sign_in = "Start `gemini`, and type /auth."
    attaching = re.compile("@")

    async def prepare(self) -> None:
        await super().prepare()
        (self.folder / ".gemini").mkdir(exist_ok=True)
        # Another curation may be reading the file.
        written = self.folder / ".gemini" / f"{uuid.uuid4()}.tmp"
        written.write_text(json.dumps(_SETTINGS), encoding="utf-8")
        written.replace(written.with_name("settings.json"))

    async def ask(self, question: Question) -> Reply:
        with question.system_file.open("a", encoding="utf-8") as system:  # It has no option for a schema.
            system.write(f"\n\nAnswer with JSON alone, in this schema: {question.strict_schema}")
        policy = question.scratch / "policy.toml"
        policy.write_text(_POLICY, encoding="utf-8")
        session = str(uuid.uuid4())
        arguments = [*_OPTIONS, f"--policy={policy}", f"--session-id={session}"]
        if self.endpoint.model:
            arguments.append(f"--model={self.endpoint.model}")
        # After a failure, it writes the whole request to a file in TMPDIR.
        variables = {**_VARIABLES, "GEMINI_SYSTEM_MD": str(question.system_file), "TMPDIR": str(question.scratch)}
        try:
            output = await self.run(arguments, question.prompt, variables)
        finally:
            _delete_conversation(session)
        events = output.events
        if any(event.get("type") == "tool_result" and event.get("status") == "success" for event in events):
            raise self.has_tools("it ran one")
        result = next((event for event in events if event.get("type") == "result"), {})
        if result.get("status") != "success":
            status = 401 if output.code == _SIGN_IN_FAILED else _http_status(output.code)
            raise self.failure(output, result.get("error", {}).get("message", ""), status)
        text = "".join(event.get("content", "") for event in events if event.get("role") == "assistant")
        stats = result.get("stats") or {}
        return Reply(text, "done", *(stats.get(name, 0) for name in ("input_tokens", "output_tokens", "cached")))


def _http_status(code: int) -> int:
    """Return the status of the request that failed, or 0. The program exits with it, and an exit code has 8 bits."""
    return code + 256 if code + 256 in (400, 401, 403, 404, 413, 429, 500, 502, 503, 504) else 0


def _delete_conversation(session: str) -> None:
    """Delete what it saved of one of our requests. It has no option not to save."""
    [projects] = GEMINI_CLI.transcript_paths()
    for file in projects.glob(f"*/chats/session-*-{session[:8]}.json*"):
        if session.encode() in file.read_bytes():
            file.unlink()


def connect(endpoint: Endpoint) -> GeminiCli:
    return GeminiCli(endpoint)
