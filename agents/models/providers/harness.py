"""What the providers that are harnesses share: each request is one headless run of the person's own program.

The program signs in by itself. Nothing here reads its credentials.
"""

import asyncio
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs
from pydantic import BaseModel

from memcurator.agents.models import programs
from memcurator.agents.models.endpoint import PROVIDERS, Endpoint
from memcurator.agents.models.errors import LimitReached, ModelError
from memcurator.agents.models.failures import NoConnection, RequestFailed
from memcurator.agents.models.programs import Output
from memcurator.agents.models.providers import Message, Reply
from memcurator.agents.models.schemas import as_function
from memcurator.storage.base.redaction import environment_secrets, redact
from memcurator.storage.base.text import shorten

_USAGE_LIMIT = (
    r"usage.limit|(?:hit|reached) your .{0,30}limit|quota|resource.exhausted|exhausted your|too many requests"
)
_SIGNED_OUT = r"not logged in|/login|(?:log|sign) in again|auth method|authenticat|authoriz|API key not valid"
_NO_CONNECTION = r"connection|unable to connect|fetch failed|error sending request|stream disconnected|timed out"
_UNKNOWN_OPTION = r"unknown (?:option|argument|feature)|unexpected argument"
_STATUS = re.compile(r"""(?:status|code|API Error)[\\"':\s]*([45]\d\d)\b""", re.IGNORECASE)
# Look-alikes of the signs with which a prompt names a file or a skill.
_STAND_INS = {"@": "\uff20\ufe6b", "$": "\uff04\ufe69"}


@dataclass(frozen=True)
class Question:
    """One request, as a program takes it."""

    system_file: Path
    prompt: str
    shape: type[BaseModel]
    scratch: Path
    """A folder for this request's files. It is deleted afterwards."""

    @property
    def strict_schema(self) -> str:
        return json.dumps(as_function(self.shape)["parameters"])


class HarnessProvider(ABC):
    """A provider that only answers the curator. It runs with no tools, hooks, MCP servers or attachments."""

    oldest: tuple[int, int, int]
    """The oldest version that was seen to run without tools."""
    sign_in: str
    """How the person signs in."""
    attaching: re.Pattern[str] | None = None
    """Finds the sign with which a prompt attaches something, where no option turns that off."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.title = endpoint.address
        # Not under /tmp: a harness reads settings from the folders above, and other users can write there.
        self.folder = platformdirs.user_cache_path("memcurator") / "empty" / endpoint.provider
        self._preparing = asyncio.Lock()
        self._is_prepared = False
        self._limit: LimitReached | None = None

    @abstractmethod
    async def ask(self, question: Question) -> Reply:
        """Run the program once, and read its answer."""

    async def prepare(self) -> None:
        """Make the folder, and refuse a version that is too old. This is done once, before the first request."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        output = await self.run(["--version"])
        found = re.search(r"(\d+)\.(\d+)\.(\d+)", output.stdout)
        if output.code or not found:
            raise ModelError(f"{self.title} does not start: {_quoted(output.stderr or output.stdout)}. Reinstall it.")
        if tuple(map(int, found.groups())) < self.oldest:
            raise ModelError(
                f"{self.title} {found[0]} is not known to run without tools, so nothing was sent. "
                f"Update it to {'.'.join(map(str, self.oldest))} or later."
            )

    async def answer(self, messages: Sequence[Message], shape: type[BaseModel]) -> Reply:
        if self._limit:
            raise self._limit
        try:
            async with self._preparing:
                if not self._is_prepared:
                    await self.prepare()
                    self._is_prepared = True
            with TemporaryDirectory(prefix="memcurator-") as scratch:
                return await self._answer_in(Path(scratch), messages, shape)
        except LimitReached as limit:
            self._limit = limit
            raise
        except OSError as error:
            raise ModelError(f"Cannot run {self.title}: {error}.") from error

    async def aclose(self) -> None:
        """Do nothing, since each process ends with its request."""
        return

    async def run(self, arguments: Sequence[str], prompt: str = "", variables: Mapping[str, str] = {}) -> Output:
        """Run the program in its empty folder, with the prompt on stdin."""
        program = programs.find(self.endpoint.provider)
        if not program:
            raise ModelError(
                f"{self.title} is not installed: `{PROVIDERS[self.endpoint.provider].program}` is not on PATH. "
                "Install it, or choose another provider."
            )
        return await programs.run([program, *arguments], self.folder, variables, prompt)

    def has_tools(self, evidence: str) -> ModelError:
        """Return the error for a version that keeps its tools."""
        return ModelError(
            f"This version of {self.title} cannot be run without tools ({_quoted(evidence)}). "
            "Update it and memcurator, or choose another provider."
        )

    def failure(self, output: Output, message: str = "", status: int = 0) -> Exception:
        """Return the error for a run that gave no answer. Without a `message`, stderr says why."""
        message = message or output.stderr.strip()[-600:] or f"it ended with code {output.code} and no answer"
        if not status and (found := _STATUS.search(message)):
            status = int(found[1])
        failed = RequestFailed(_quoted(message), status)
        if failed.is_overflow or failed.is_filtered or status >= 500:
            return failed
        if status == 429 or failed.is_quota or failed.says(_USAGE_LIMIT):
            return LimitReached(
                f"Stopped at the usage limit of {self.title}: {failed.message}. The next curation goes on from here."
            )
        if status == 401 or failed.says(_SIGNED_OUT):
            return ModelError(f"{self.title} is not signed in: {failed.message}. {self.sign_in}")
        if not output.events and failed.says(_UNKNOWN_OPTION):
            return self.has_tools(message)
        if not status and failed.says(_NO_CONNECTION):
            return NoConnection(failed.message)
        return failed

    async def _answer_in(self, scratch: Path, messages: Sequence[Message], shape: type[BaseModel]) -> Reply:
        """Ask with a look-alike in place of each sign that would attach something, and undo that in the answer."""
        system_file = scratch / "system.md"
        system = "\n\n".join(text for role, text in messages if role == "system")
        system_file.write_text(system or "Answer with JSON alone.", encoding="utf-8")
        question = Question(system_file, _prompt(messages), shape, scratch)
        if not self.attaching or not (found := self.attaching.search(question.prompt)):
            return await self.ask(question)
        sign = found[0]
        stand_in = min(_STAND_INS[sign], key=question.prompt.count)
        reply = await self.ask(replace(question, prompt=self.attaching.sub(stand_in, question.prompt)))
        return replace(reply, text=re.sub(rf"(?i){stand_in}|\\u{ord(stand_in):04x}", sign, reply.text))


def _prompt(messages: Sequence[Message]) -> str:
    """Join the turns into the one prompt that a program takes. It never begins like a command, with `/` or `!`."""
    turns = [f"You answered:\n{text}" if role == "assistant" else text for role, text in messages if role != "system"]
    prompt = "\n\n".join(turns)
    return f"Request:\n{prompt}" if prompt.lstrip().startswith(("/", "!")) else prompt


def _quoted(said: str) -> str:
    return shorten(redact(" ".join(said.split()), environment_secrets()), 300).rstrip(".")
