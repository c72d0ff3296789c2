"""Wraps every tool call of a run: checks its limits, removes secrets from its result, and records it."""

import asyncio
import json
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from memcurator.agents.runner.ledger import Ledger
from memcurator.agents.runner.result_cache import CacheEntry
from memcurator.agents.runner.write_outcomes import reporting_proposals_as_success
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.redaction import without
from memcurator.storage.base.text import counted, storable
from memcurator.storage.base.tracing import span
from memcurator.storage.database.tables import OpenCall, Step, now
from memcurator.storage.queue.dispatch import Superseded
from memcurator.storage.runs import agent_runs

Result = ToolMessage | Command[Any]
_DELEGATING = "task"
_UNREADABLE = "<unreadable arguments>"


class ToolCalls(AgentMiddleware[Any, Any]):
    """The middleware that wraps the tool calls of the agent or of one subagent."""

    def __init__(self, ledger: Ledger, subagent: str | None) -> None:
        self._ledger = ledger
        self._subagent = subagent

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        """Turn each tool call whose arguments are not JSON into a call that fails with an error.

        The model can then correct it. Left as it is, such a call would silently end the run.
        """
        response = await handler(request)
        for reply in (message for message in response.result if isinstance(message, AIMessage)):
            reply.tool_calls += [
                {"name": call["name"] or "", "args": {_UNREADABLE: call["args"]}, "id": call["id"], "type": "tool_call"}
                for call in reply.invalid_tool_calls
            ]
            reply.invalid_tool_calls = []
        return response

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        """Run one tool call within the limits, remove secrets from its result, and record it as a step."""
        ledger = self._ledger
        call = request.tool_call
        ledger.admit()
        given = json.dumps(call["args"], ensure_ascii=False)
        began = time.monotonic()
        begun = OpenCall(uuid.uuid4().hex, call["name"], self._subagent, given, now())
        entry = CacheEntry.of(ledger, request)
        cached = await asyncio.to_thread(entry.read) if entry else None
        try:
            with span("tool.call", tool=call["name"] if request.tool else "unknown"):
                if cached is not None:
                    result: Result = ToolMessage(cached, name=call["name"], tool_call_id=call["id"])
                elif call["name"] == _DELEGATING:
                    # A subagent's own steps have their limits, and its failure is the run's.
                    result = await handler(request)
                else:
                    await ledger.open_call(begun)
                    result = await reporting_proposals_as_success(lambda: self._bounded(request, handler))
        except CuratorError as error:
            await self._record(begun, str(error), began, failed=True)
            raise
        message = _message(result)
        _clean(message, ledger.secrets)
        step = await self._record(begun, message.text, began, failed=message.status == "error")
        if entry and cached is None:
            await asyncio.to_thread(entry.write, message)
        messages = request.state["messages"]
        ledger.count_failures(step, turn=(self._subagent, len(messages), messages[-1].id))
        return result

    async def _record(self, call: OpenCall, text: str, began: float, *, failed: bool) -> Step:
        step = Step(kind="tool", name=call.name, subagent=call.subagent, given=call.given, started_at=call.started_at)
        step.text = text
        step.failed = failed
        step.seconds = time.monotonic() - began
        await self._ledger.record(step, also=lambda session: agent_runs.close_call(session, self._ledger.job, call))
        return step

    async def _bounded(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        """Call a tool within its time limit. If it raises, return the error as a message for the model."""
        call = request.tool_call
        seconds = self._ledger.job.agent.limits.tool_seconds
        if _UNREADABLE in call["args"]:
            return ToolMessage("Error: The arguments are not valid JSON.", tool_call_id=call["id"], status="error")
        try:
            async with asyncio.timeout(seconds) as deadline:
                return await handler(request)
        except (CuratorError, Superseded, GraphBubbleUp):
            raise
        except Exception as error:  # Whatever a tool raises, the model may be able to fix.
            if deadline.expired():
                what = f"The tool {call['name']!r} gave no answer, and was stopped"
                raise self._ledger.reached(counted(seconds, "second"), "tool-seconds", what) from None
            return ToolMessage(f"Error: {error}", name=call["name"], tool_call_id=call["id"], status="error")


def _message(result: Result) -> ToolMessage:
    """Return the tool message in a result, which may be inside a LangGraph command."""
    if isinstance(result, ToolMessage):
        return result
    update = result.update if isinstance(result.update, dict) else {}
    return next(iter(update.get("messages", ())), None) or ToolMessage("", tool_call_id="")


def _clean(message: ToolMessage, secrets: frozenset[str]) -> None:
    """Remove secrets from a tool's message, since a server's error may quote the key that it was given.

    The artifact is dropped: it is a second copy that no model reads.
    """
    message.artifact = None
    if isinstance(message.content, str):
        message.content = without(storable(message.content), secrets)
        return
    for part in message.content:
        if isinstance(part, dict) and isinstance(part.get("text"), str):
            part["text"] = without(storable(part["text"]), secrets)
