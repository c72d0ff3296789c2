"""An agent whose jobs are run through the command line."""

import json
import sys
from pathlib import Path

from support.project import memcurator

SERVER = Path(__file__).with_name("tool_server.py")
QUICK_SERVER = SERVER.with_name("quick_tool_server.py")


def tools_json(**fields):
    server = {}
    if "url" not in fields:
        server = {"command": sys.executable, "args": ["-S", str(QUICK_SERVER)], "allowedTools": ["*"]}
    return json.dumps({"mcpServers": {"trial": server | fields}}, indent=2)


class Agent:
    name = "helper"

    def __init__(self, project):
        self.project = project
        project.write("# Helper\n\n- Be brief.\n")
        project.json("agents", "add", self.name, project.folder)

    def give_tools(self, **fields):
        self.project.write(tools_json(**fields), "tools.json")
        assert memcurator("agents", "approve-tools", "--yes").code == 0

    def set(self, *flags):
        self.project.json("agents", "set", *flags)

    def run(self, text="Go.", *flags):
        """The job, however it ended."""
        return _job("submit", self.name, text, *flags)

    def done(self, text="Go.", *flags):
        job = self.run(text, *flags)
        assert job["status"] == "done", job["failure"]
        return job

    def failure(self, text="Go.", *flags):
        job = self.run(text, *flags)
        assert job["status"] == "failed"
        return job["failure"]

    def answer(self, job, *flags):
        return _job("answer", job["id"], *flags)

    def retry(self, job):
        return _job("retry", job["id"])


def _job(*arguments):
    result = memcurator("jobs", *arguments, "--wait", "--json")
    assert result.out, result.err
    return json.loads(result.out)
