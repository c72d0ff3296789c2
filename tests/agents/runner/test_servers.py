"""Real MCP servers, over stdio and HTTP."""

import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import quick_tool_server
from support.agent import SERVER, tools_json
from support.daemon import until
from support.model import call
from support.project import memcurator


@pytest.fixture
def served(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = subprocess.Popen([sys.executable, SERVER, str(port)], cwd=tmp_path)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    until(listens)
    yield f"http://127.0.0.1:{port}/mcp"
    process.kill()
    process.wait()


class Impatient(BaseHTTPRequestHandler):
    """An MCP server that offers to keep a connection, and then closes it just as a second request arrives."""

    protocol_version = "HTTP/1.1"
    has_answered = False

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.has_answered:
            self.close_connection = True
            return
        self.has_answered = True
        body = b""
        if "id" in request:
            result = quick_tool_server.answer(request["method"], request.get("params"))
            body = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode()
        self.send_response(200 if body else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_no_call_is_lost_to_a_server_that_closes_idle_connections(agent, model):
    with ThreadingHTTPServer(("127.0.0.1", 0), Impatient) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        agent.give_tools(url=f"http://127.0.0.1:{server.server_port}/mcp", allowedTools=["echo"])
        model.acts(call("echo", text="One."), call("echo", text="Two."), "Done.")
        job = agent.run()
        server.shutdown()
    assert (job["failure"], model.results) == (None, ["One.", "Two."])


def test_a_tool_that_is_not_allowed_is_neither_offered_nor_callable(agent, model):
    agent.give_tools(args=[str(SERVER)], allowedTools=["echo"])
    model.acts(call("send", to="x") + call("echo", text="你好"), "Done.")
    agent.done()
    assert "echo" in model.requests[0].tools and "send" not in model.requests[0].tools
    assert "not a valid tool" in model.results[0] and model.results[1] == "你好"
    assert "sent.log" not in agent.project.files()


def test_a_server_gets_only_the_variables_that_it_names_and_no_model_sees_them(agent, model, monkeypatch):
    monkeypatch.setenv("NAMED", "named-value-1234")
    monkeypatch.setenv("OTHER", "other-value-1234")
    agent.give_tools(env={"KEY": "${NAMED}", "MODE": "${UNSET:-plain}"})
    model.acts(call("environment"), "Done.")
    job = agent.done()
    seen = json.loads(model.results[0])
    assert (seen["KEY"], seen["MODE"]) == ("[REDACTED]", "plain")
    assert not {"OTHER", "NAMED", "OPENAI_BASE_URL"} & seen.keys()
    assert "named-value" not in json.dumps(job)


def test_a_server_is_reached_over_http_with_its_headers(agent, model, served, monkeypatch):
    monkeypatch.setenv("TEAM", "blue")
    agent.give_tools(url=served, headers={"X-Team": "${TEAM}"}, allowedTools=["header", "die"])
    model.acts(call("header", name="x-team"), "Done.")
    agent.done()
    assert model.results == ["blue"]
    agent.set("--limit", "tool-seconds=5")
    model.acts(call("die"))
    assert "'die'" in agent.failure()
    assert "'trial' could not be started" in agent.failure()


def test_a_server_that_dies_ends_the_job_with_its_last_words(agent, model):
    agent.give_tools(args=[str(SERVER)])
    model.acts(call("die"))
    assert "'trial' stopped while the tool 'die' was called: the disk is gone" in agent.failure()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"command": "no-such-program"}, "no-such-program"),
        ({"args": ["no-such-file.py"]}, "no-such-file.py"),
        ({"env": {"KEY": "${NOT_SET}"}}, "needs the variable NOT_SET"),
        ({"requireApproval": ["sned"]}, "'sned', which the server 'trial' does not have"),
    ],
)
def test_a_server_that_cannot_start_says_why(agent, model, fields, cause):
    agent.give_tools(**fields)
    assert cause in agent.failure()
    assert model.requests == []


def test_tools_are_limited_by_user(agent, model):
    agent.give_tools(allowedUsers={"send": ["ann"]})
    for flags in (["--user", "ann"], ["--user", "bob"], []):
        agent.done("Go.", *flags)
    assert ["send" in asked.tools for asked in model.requests] == [True, False, False]


def test_long_output_is_offloaded_to_scratch_and_never_enters_the_memory(agent, model):
    agent.give_tools()
    model.acts(call("flood"), call("grep", pattern="line 4321 ", path="/", output_mode="content"), "Done.")
    agent.done()
    assert len(model.results[0]) < 5000 and "line 4321 of" in model.results[1]
    assert (sorted(agent.project.files()), agent.project.inbox()) == (["AGENTS.md", "tools.json"], [])


def test_a_changed_tools_file_starts_nothing_until_it_is_approved(agent, model):
    agent.project.write(tools_json(), "tools.json")
    job = agent.run()
    assert "agents approve-tools" in job["failure"]
    assert "Approved" not in memcurator("agents", "approve-tools", stdin="n\n").out
    assert "tool_server.py" in memcurator("agents", "approve-tools", stdin="y\n").out
    assert agent.retry(job)["status"] == "done"
    agent.project.write("\ufeff" + tools_json().replace("\n", "\r\n"), "tools.json")
    agent.done()


def test_a_subagent_whose_list_of_tools_cannot_be_read_gets_none(agent, model):
    agent.project.write("---\ndescription: Reads: only.\ntools: echo\n---\nYou read.\n", "subagents/reader.md")
    agent.give_tools()
    model.acts(call("task", subagent_type="reader", description="Read."), "Done.", on="Go.")
    agent.done()
    assert "send" in model.requests[0].tools and "send" not in model.requests[1].tools


def test_a_tools_image_reaches_the_model_after_the_results(agent, model):
    agent.give_tools()
    look = call("picture") + call("echo", text="Hello.")
    model.script["run"] = lambda asked: "Seen." if asked.said("tool") else look
    agent.done()
    *_, picture, echo, shown = model.asked("run")[-1].body["messages"]
    assert (picture["content"], echo["content"], shown["role"]) == ("A dot.", "Hello.", "user")
    assert shown["content"][1]["image_url"]["url"] == "data:image/gif;base64,R0lGODlh"


def test_a_result_with_only_structured_content_reaches_the_model(agent, model):
    agent.give_tools()
    model.acts(call("weather"), "Mild.")
    agent.done()
    assert model.results == ['{"degrees": 21}']


def test_long_tool_names_are_shortened_and_stay_apart(agent, model):
    agent.give_tools()
    long = lambda asked: [name for name in asked.tools if name.startswith("long_")]  # noqa: E731
    model.acts(lambda asked: call(long(asked)[0]) + call(long(asked)[1]), "Done.")
    agent.done()
    assert max(map(len, model.asked("run")[0].tools)) == 64
    assert model.results == ["one", "two"]
