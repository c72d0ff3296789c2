"""A scripted OpenAI-compatible server, so that the real client runs in tests."""

import json
import re
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from memcurator.skills import instructions


@dataclass
class Raw:
    """A reply that is not a chat completion."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Events:
    """A streamed reply. A function among the events is called in its turn, and can hold up the rest."""

    events: list


def chunk(content=None, finish_reason=None, **delta):
    """One event of a streamed chat completion."""
    return {"choices": [{"index": 0, "delta": {"content": content, **delta}, "finish_reason": finish_reason}]}


def error(status, message, code=None, **headers):
    return Raw(status, {"error": {"message": message, "code": code}}, headers)


class Calls(list):
    """An agent's tool calls, as pairs of a name and arguments. Add some to have them made side by side."""

    def __add__(self, other):
        return Calls([*self, *other])


def call(tool, **arguments):
    return Calls([(tool, arguments)])


def completion(content, finish_reason="stop", usage=None, **message):
    """A chat completion, to the letter."""
    choice = {"index": 0, "message": {"role": "assistant", "content": content, **message}}
    return Raw(200, {"choices": [{**choice, "finish_reason": finish_reason}], "usage": usage})


HANG = object()
DRIP = object()
_EMPTY = {
    "notice": {"sightings": []},
    "user": {"sightings": []},
    "gather": {"groups": []},
    "consolidate": {"operations": []},
    "condense": {"operations": []},
    "probe": {"probes": []},
    "answer": {"answers": []},
    "investigate": {},
    "point": {"pointers": []},
    "guard": {"guards": []},
}


@dataclass
class Asked:
    body: dict
    path: str
    headers: dict

    @property
    def stage(self):
        if "/chat/completions" not in self.path:
            return "embed" if "/embeddings" in self.path else "native"
        if instructions("memory", "runner") in self.system:
            return "run"
        return next((stage for stage in _EMPTY if self.system == instructions(stage)), "other")

    @property
    def system(self):
        first = self.body["messages"][0]["content"]
        return first if isinstance(first, str) else "".join(part["text"] for part in first)

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    def said(self, role):
        return [message["content"] for message in self.body["messages"] if message["role"] == role]

    @property
    def turn(self):
        """How often the agent has answered since the person last spoke."""
        roles = [message["role"] for message in reversed(self.body["messages"])]
        return roles[: roles.index("user")].count("assistant")

    @property
    def text(self):
        return "\n".join(str(message["content"]) for message in self.body["messages"][1:])

    def number(self, words):
        """The number of the first entry shown that holds these words."""
        return int(re.search(rf"^\[(\d+)\] .*{re.escape(words)}", self.text, re.MULTILINE)[1])

    def numbers(self, words):
        return [int(n) for n in re.findall(rf"^\[(\d+)\] .*{re.escape(words)}", self.text, re.MULTILINE)]


class Model:
    """`script[stage]` is an answer, or a function from the request to one. `before` may answer in its place."""

    def __init__(self):
        self.requests = []
        self.script = {}
        self.before = lambda asked: None
        self.closing = threading.Event()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.model = self
        self.url = f"http://127.0.0.1:{self.server.server_port}/v1"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()

    def asked(self, stage):
        return [request for request in self.requests if request.stage == stage]

    def teaches(self, *sightings):
        """Report each sighting in every conversation that shows its quote."""
        given = [one if isinstance(one, dict) else teaching(one) for one in sightings]

        def notice(asked):
            new = re.sub(r"^\[earlier human turn.*", "", asked.text, flags=re.MULTILINE)
            shown = enumerate(re.split(r"^CONVERSATION \d+$", new, flags=re.MULTILINE)[1:], 1)
            found = [{**one, "conversation": n} for n, text in shown for one in given if one["quote"] in text]
            return {"sightings": found}

        self.script["notice"] = self.script["user"] = notice

    def gathers(self, *subjects, **fields):
        """Put the sightings and the theme that hold the same one of these words into one group."""

        def group(asked, words):
            found = re.findall(rf"^\[([ST])(\d+)\] .*{re.escape(words)}", asked.text, re.MULTILINE)
            theme = next((int(n) for letter, n in found if letter == "T"), None)
            return {"theme": theme, "sightings": [int(n) for letter, n in found if letter == "S"], **fields}

        self.script["gather"] = lambda asked: {"groups": [group(asked, words) for words in subjects]}

    def acts(self, *turns, on=""):
        """The agent's answers in turn, where the request holds `on`. The last one repeats. Later scripts win."""
        earlier = self.script.get("run")

        def run(asked):
            if on not in asked.said("user")[-1]:
                return earlier(asked)
            answer = turns[min(asked.turn, len(turns) - 1)]
            return answer(asked) if callable(answer) else answer

        self.script["run"] = run

    @property
    def results(self):
        """What the tools had returned when the agent last asked."""
        return self.asked("run")[-1].said("tool")

    def plans(self, operations, **rest):
        self.script["consolidate"] = lambda asked: {"operations": operations(asked), **rest}

    def probes(self, *probes):
        """Write these probes for every change."""
        changes = lambda asked: range(1, asked.text.count("CHANGE ") + 1)  # noqa: E731
        self.script["probe"] = lambda asked: {"probes": [{"change": n, **p} for n in changes(asked) for p in probes]}

    def answers(self, reply):
        """`reply(memory, question)` gives each answer."""

        def answer(asked):
            memory, _, questions = asked.text.partition("QUESTIONS\n")
            numbered = re.findall(r"^\[(\d+)\] (.*)", questions, re.MULTILINE)
            return {
                "answers": [{"question": int(n), "why": "Because.", "answer": reply(memory, q)} for n, q in numbered]
            }

        self.script["answer"] = answer

    def answer(self, asked):
        self.requests.append(asked)
        answer = self.before(asked) or self.script.get(
            asked.stage, _EMPTY.get(asked.stage, {"ready": True, "words": []})
        )
        return answer(asked) if callable(answer) else answer


def teaching(quote, point=None, kind="rule"):
    return {"quote": quote, "point": point or quote, "kind": kind}


def probe(kind, question, expected, entry=None):
    return {"kind": kind, "question": question, "expected": expected, "entry": entry}


def operation(kind, text=None, entries=(), lessons=(), **rest):
    return {"kind": kind, "text": text, "entries": list(entries), "lessons": list(lessons), "reason": "Why.", **rest}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = Asked(body, self.path, self.headers)
        try:
            answer = self.server.model.answer(asked)
        except Exception as bug:  # A dropped connection would be tried again for minutes.
            answer = error(403, f"The test's script failed: {bug!r}")
        if answer is HANG:
            self.server.model.closing.wait(30)
            return
        if answer is DRIP:
            self._drip()
            return
        if isinstance(answer, Events):
            self._stream(answer.events)
            return
        reply = answer if isinstance(answer, Raw) else _completion(asked, answer)
        is_page = isinstance(reply.body, str)
        payload = (reply.body if is_page else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        self.send_header("Content-Length", str(len(payload)))
        for name, value in reply.headers.items():
            self.send_header(name.replace("_", "-"), value)
        with suppress(ConnectionError):  # The client was killed, or gave up.
            self.end_headers()
            self.wfile.write(payload)

    def _stream(self, events):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream; charset=utf-8")
        with suppress(ConnectionError):
            self.end_headers()
            for event in events:
                if callable(event):
                    event()
                else:
                    self.wfile.write(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())

    def _drip(self):
        self.send_response(200)
        with suppress(ConnectionError):
            self.end_headers()
            while not self.server.model.closing.wait(0.02):
                self.wfile.write(b" ")

    def log_message(self, *_):
        pass


def _tool_call(name, arguments):
    given = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": uuid.uuid4().hex, "type": "function", "function": {"name": name, "arguments": given}}


def _completion(asked, answer):
    request, text = asked.body, answer if isinstance(answer, str) else json.dumps(answer)
    message = {"role": "assistant", "content": text}
    if isinstance(answer, Calls):
        message = {"role": "assistant", "tool_calls": [_tool_call(*made) for made in answer]}
    elif len(asked.tools) == 1:  # An answer in a schema, from an endpoint that has no response format.
        message = {"role": "assistant", "tool_calls": [_tool_call(asked.tools[0], text)]}
    sent = len(json.dumps(request["messages"])) // 4
    usage = {"prompt_tokens": sent, "completion_tokens": 10, "total_tokens": sent + 10}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    return Raw(200, {"id": "1", "object": "chat.completion", "model": "scripted", "choices": choices, "usage": usage})
