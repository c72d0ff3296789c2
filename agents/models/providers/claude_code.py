"""Claude Code as a provider."""

import json

from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.providers import Ending, Reply
from memcurator.agents.models.providers.harness import HarnessProvider, Question

_OPTIONS = (
    "--print",
    "--safe-mode",
    "--tools=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--output-format=stream-json",
    "--verbose",
)
_VARIABLES = {
    # Without this, `@/some/file` in the prompt sends that file, even with no tools.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "DISABLE_AUTOUPDATER": "1",
}
_ANSWER_TOOL = "StructuredOutput"
"""How the model hands over an answer in a schema. It does nothing else."""
_EFFORTS = {"none": "low", "minimal": "low"}
_ENDINGS: dict[str, Ending] = {"refusal": "refused", "max_tokens": "cut"}


class ClaudeCode(HarnessProvider):
    oldest = (2, 1, 358)
    sign_in = "Start `claude`, and type /login."

    async def ask(self, question: Question) -> Reply:
        # It checks the answer itself, and would pay for another wherever a strict schema misses a default.
        schema = json.dumps(question.shape.model_json_schema())
        arguments = [*_OPTIONS, f"--system-prompt-file={question.system_file}", f"--json-schema={schema}"]
        if self.endpoint.model:
            arguments.append(f"--model={self.endpoint.model}")
        if effort := self.endpoint.reasoning_effort:
            arguments.append(f"--effort={_EFFORTS.get(effort, effort)}")
        output = await self.run(arguments, question.prompt, _VARIABLES)
        events = output.events
        offered = {tool for event in events if event.get("subtype") == "init" for tool in event.get("tools", ())}
        if acting := offered - {_ANSWER_TOOL}:
            raise self.has_tools(f"it offers {', '.join(sorted(acting))}")
        result = next((event for event in events if event.get("type") == "result"), None)
        if not result:
            raise self.failure(output)
        text = result.get("result") or " ".join(result.get("errors", ()))
        ending = _ENDINGS.get(result.get("stop_reason") or "", "done")
        has_wrong_shape = result.get("subtype") == "error_max_structured_output_retries"
        if result.get("is_error") and ending == "done" and not has_wrong_shape:
            raise self.failure(output, text, result.get("api_error_status") or 0)
        if structured := result.get("structured_output"):
            text = json.dumps(structured)
        usage = result.get("usage") or {}
        read, written = usage.get("cache_read_input_tokens", 0), usage.get("cache_creation_input_tokens", 0)
        sent = usage.get("input_tokens", 0) + read + written
        return Reply(text, ending, sent, usage.get("output_tokens", 0), read, written)


def connect(endpoint: Endpoint) -> ClaudeCode:
    return ClaudeCode(endpoint)
