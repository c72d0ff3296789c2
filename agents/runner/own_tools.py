"""The tools that memcurator gives every agent."""

from collections.abc import Callable

from langchain_core.tools import BaseTool, StructuredTool

from memcurator.agents.recall import Recalled
from memcurator.agents.runner.backend import ROOT
from memcurator.storage.database.tables import ASK

NAMES = (ASK, "remember", "search_memory")
_QUESTION = {"question": {"type": "string", "description": "One question, complete in itself."}}
_QUERY = {"query": {"type": "string", "description": "What you are looking for, in a few words or a sentence."}}


def ask_user() -> BaseTool:
    """Return the tool that asks the person a question. The run pauses before it, and their reply is its result."""
    about = "Ask the person a question, and wait for the answer. The job pauses, perhaps for days."
    return _tool(ASK, about, _QUESTION, lambda question: "No answer was given.")


def remember(note: Callable[[], None]) -> BaseTool:
    """Return the tool that asks for this conversation to be curated.

    It takes no text, since only the person's own words teach.
    """

    def call() -> str:
        note()
        return "This conversation will be reviewed when the job ends. Nothing in your memory has changed yet."

    about = (
        "Have this conversation reviewed for lasting lessons now. Use it when the person says to remember something."
    )
    return _tool("remember", about, {}, call)


def search_memory(search: Callable[[str], Recalled]) -> BaseTool:
    """Return the tool that searches the memory and the person's earlier conversations."""

    def call(query: str) -> str:
        found = [
            f"[{ROOT}{hit.file}, line {hit.line}]\n{hit.text}"
            if hit.file
            else f"[conversation {hit.conversation}, {hit.at:%Y-%m-%d}, {hit.role}]\n{hit.text}"
            for hit in search(query).hits
        ]
        return "\n\n".join(found) or "Nothing was found."

    return _tool("search_memory", "Search your memory files and this person's earlier conversations.", _QUERY, call)


def _tool(name: str, description: str, arguments: dict[str, dict[str, str]], call: Callable[..., str]) -> BaseTool:
    """Make a tool from a written schema. Deriving one from a signature would take longer than a step."""
    schema = {"type": "object", "properties": arguments, "required": list(arguments)}
    return StructuredTool(name=name, description=description, args_schema=schema, func=call)
