"""Codex as a provider."""

import json
import re
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import ModelError
from memcurator.agents.models.providers import Reply, rehearsal
from memcurator.agents.models.providers.harness import HarnessProvider, Question
from memcurator.storage.memory.harnesses import CODEX

# Nothing but --ignore-user-config stops its MCP servers.
_OPTIONS = ("exec", "--ignore-user-config", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only", "--json")
_FEATURES_OFF = (
    "apps",
    "browser_use",
    "computer_use",
    "goals",
    "hooks",
    "image_generation",
    "multi_agent",
    "plugins",
    "shell_snapshot",
    "shell_tool",
    "sleep_tool",
    "unbounded_connection_retries",
    "view_image",
)
_SETTINGS: dict[str, object] = {
    "approval_policy": "never",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "include_permissions_instructions": False,
    "include_environment_context": False,
    "skills.include_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "analytics.enabled": False,
}
_WITHOUT_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "multi_agent_version": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
"""The fields of a model in the catalog that give it tools, which no option takes away."""
_KEPT = ("model", "model_provider", "openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store")
_KEPT_OF_PROVIDER = ("name", "base_url", "wire_api", "env_key", "env_http_headers", "requires_openai_auth")
_HARMLESS_ITEMS = {"agent_message", "reasoning", "error"}


class _Nothing(BaseModel):
    pass


class Codex(HarnessProvider):
    oldest = (0, 177, 3)
    sign_in = "Run `codex login`."
    attaching = re.compile(r"\$(?=[A-Za-z])")  # `$name` attaches that skill.

    _catalog = ""

    async def prepare(self) -> None:
        await super().prepare()
        output = await self.run(["debug", "models"])
        try:
            catalog = json.loads(output.stdout)
            for model in catalog["models"]:
                model.update(_WITHOUT_TOOLS)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self.has_tools(f"its list of models cannot be read: {output.stderr[-200:]}") from None
        self._catalog = json.dumps(catalog)
        with TemporaryDirectory(prefix="memcurator-") as scratch:
            await self._rehearse(Path(scratch))

    async def ask(self, question: Question) -> Reply:
        output = await self.run(self._arguments(question, _persons_settings()), question.prompt)
        events = output.events
        items = [event["item"] for event in events if "item" in event]
        if acting := {item["type"] for item in items} - _HARMLESS_ITEMS:
            raise self.has_tools(f"it made a {', '.join(sorted(acting))}")
        ended = next((event for event in events if event.get("type") in ("turn.completed", "turn.failed")), None)
        if not ended:
            raise self.failure(output)
        if ended["type"] == "turn.failed":
            message = ended["error"]["message"]
            if "max_output_tokens" in message:
                return Reply("", "cut")
            raise self.failure(output, message)
        said = [item["text"] for item in items if item["type"] == "agent_message"]
        usage = ended.get("usage") or {}
        counts = (usage.get(name, 0) for name in ("input_tokens", "output_tokens", "cached_input_tokens"))
        return Reply(said[-1] if said else "", "done", *counts)

    async def _rehearse(self, scratch: Path) -> None:
        """Refuse a version that offers a tool. No option takes all away, so this looks at a request.

        The request holds no text of the person's, and the run has no sign-in.
        """
        (system_file := scratch / "system.md").write_text("Answer.", encoding="utf-8")
        question = Question(system_file, "Hello.", _Nothing, scratch)
        variables = {"CODEX_HOME": str(scratch), "CODEX_API_KEY": "", "OPENAI_API_KEY": ""}
        variables |= dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1")
        with rehearsal.listening() as seen:
            settings = {name: value for name, value in _persons_settings().items() if name == "model"}
            settings["model_provider"] = "rehearsal"
            settings["model_providers"] = {"rehearsal": {"name": "rehearsal", "base_url": seen.url}}
            output = await self.run(self._arguments(question, settings), question.prompt, variables)
        if seen.tools:
            raise self.has_tools(f"it offers {', '.join(sorted(seen.tools))}")
        if not seen.requests:
            raise self.has_tools(f"a trial run failed: {output.stderr[-200:] or output.stdout[-200:]}")

    def _arguments(self, question: Question, chosen: dict[str, object]) -> list[str]:
        catalog, schema = question.scratch / "models.json", question.scratch / "schema.json"
        catalog.write_text(self._catalog, encoding="utf-8")
        schema.write_text(question.strict_schema, encoding="utf-8")
        settings = chosen | _SETTINGS
        settings |= {"model_catalog_json": str(catalog), "model_instructions_file": str(question.system_file)}
        if self.endpoint.model:
            settings["model"] = self.endpoint.model
        if self.endpoint.reasoning_effort:
            settings["model_reasoning_effort"] = self.endpoint.reasoning_effort
        return [
            *_OPTIONS,
            *(f"--disable={feature}" for feature in _FEATURES_OFF),
            *(f"--config={name}={_toml(value)}" for name, value in settings.items()),
            f"--output-schema={schema}",
            "-",
        ]


def _persons_settings() -> dict[str, object]:
    """Return the person's settings that say which model answers, and where. None of them holds a key.

    Without these, text that is meant for a company's own server would go to OpenAI.
    """
    file = CODEX.home() / "config.toml"
    try:
        config = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise ModelError(f"Cannot read {file}: {error}. It must be TOML, saved as UTF-8.") from error
    config |= config.get("profiles", {}).get(config.get("profile"), {})
    kept = {name: config[name] for name in _KEPT if name in config}
    if provider := config.get("model_providers", {}).get(kept.get("model_provider")):
        fields = {name: provider[name] for name in _KEPT_OF_PROVIDER if name in provider}
        if version := provider.get("query_params", {}).get("api-version"):
            fields["query_params"] = {"api-version": version}
        kept["model_providers"] = {kept["model_provider"]: fields}
    return kept


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(name)}={_toml(inner)}" for name, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def connect(endpoint: Endpoint) -> Codex:
    return Codex(endpoint)
