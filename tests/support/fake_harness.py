"""Small programs named `claude`, `codex` and `gemini`, which print what the real ones do. A `Model` answers them."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

COMMANDS = {"claude-code": "claude", "codex": "codex", "gemini-cli": "gemini"}


class FakeHarness:
    """Installs one in a folder, and reads back how it was run."""

    def __init__(self, provider, folder, url):
        self.provider = provider
        self.path = folder / COMMANDS[provider]
        self.path.write_text(f"#!{sys.executable} -IS\n{Path(__file__).read_text()}")
        self.path.chmod(0o755)
        self._url = url
        self.behave()

    def behave(self, **how):
        """Set its `version`, `tools` or `hangs`; or its `stdout`, `stderr` and `code` where a prompt holds `on`."""
        self.path.with_suffix(".json").write_text(json.dumps({"url": self._url, **how}))

    @property
    def runs(self):
        """The runs that were given a prompt."""
        log = self.path.with_suffix(".log")
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def _option(prefix):
    return next(word.removeprefix(prefix).strip('"') for word in sys.argv if word.startswith(prefix))


def _ask(url, system, prompt):
    import urllib.request

    messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    with urllib.request.urlopen(f"{url}/chat/completions", json.dumps({"messages": messages}).encode()) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]


def _events(name, url, prompt):
    counts = {"input_tokens": len(prompt), "output_tokens": 10}
    if name == "claude":
        text = _ask(url, Path(_option("--system-prompt-file=")).read_text(), prompt)
        result = {"type": "result", "is_error": False, "result": text, "usage": counts}
        return [{"type": "system", "subtype": "init", "tools": ["StructuredOutput"]}, result]
    if name == "codex":
        text = _ask(url, Path(_option("--config=model_instructions_file=")).read_text(), prompt)
        said = {"type": "item.completed", "item": {"type": "agent_message", "text": text}}
        return [said, {"type": "turn.completed", "usage": counts}]
    text = _ask(url, Path(os.environ["GEMINI_SYSTEM_MD"]).read_text().rpartition("\n\n")[0], prompt)
    said = [{"type": "message", "role": "assistant", "content": part} for part in (text[:5], text[5:])]
    return [*said, {"type": "result", "status": "success", "stats": counts}]


def _rehearse(tools):
    url = _option("--config=model_providers=").split('"')[-2]
    body = json.dumps({"input": [{"tools": [{"type": "namespace", "tools": tools}]}]})
    with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as server:
        server.sendall(f"POST /responses HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        server.makefile().read()
    return 1


def _main():
    me = Path(sys.argv[0])
    how = json.loads(me.with_suffix(".json").read_text())
    if sys.argv[1] in ("--version", "debug"):
        print(how.get("version", "9.0.0") if sys.argv[1] == "--version" else '{"models": [{"tool_mode": "code"}]}')
        return 0
    if '--config=model_provider="rehearsal"' in sys.argv:
        return _rehearse(how.get("tools", []))
    prompt = sys.stdin.buffer.read().decode()
    run = {"arguments": sys.argv[1:], "environment": dict(os.environ), "folder": str(Path.cwd()), "prompt": prompt}
    if how.get("hangs"):
        run["child"] = subprocess.Popen(["/bin/sleep", "60"]).pid
    with me.with_suffix(".log").open("a") as log:
        log.write(json.dumps(run) + "\n")
    if how.get("hangs"):
        time.sleep(60)
    is_scripted = "code" in how and how.get("on", "") in prompt
    print("A line that is not JSON.")
    for event in how.get("stdout", ()) if is_scripted else _events(me.name, how["url"], prompt):
        print(json.dumps(event))
    print(how.get("stderr", ""), file=sys.stderr)
    return how["code"] if is_scripted else 0


if __name__ == "__main__":
    sys.exit(_main())
