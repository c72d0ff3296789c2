"""Asks, once, whether an installed harness should be the model, and says what that means."""

import sys

import typer

from memcurator.agents.curator.run import Request
from memcurator.daemon.actions import subscriptions
from memcurator.daemon.actions.subscriptions import Offer
from memcurator.daemon.cli.terminal import note, progress_bar, say, warn
from memcurator.daemon.settings import Settings
from memcurator.storage.base.text import counted
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent
from memcurator.storage.memory.harnesses import BY_NAME


def ask_once(settings: Settings, db: Database, agent: Agent, request: Request) -> bool:
    """Offer an installed harness to a person who has no model, and store the answer. Return whether it asked."""
    with progress_bar() as progress:
        progress("Looking for conversations", 0, 0)
        offer = subscriptions.offer(settings, db, agent, request)
    if not offer:
        return False
    _describe(offer, settings.token_limit)
    harness = _choose(offer.harnesses)
    if not harness:
        subscriptions.record_answer(db, agent, None, is_unattended=False)
        say(f"Nothing is sent. To change that: `memcurator agents set --provider {offer.harnesses[0]}`.\n")
        return True
    is_unattended = typer.confirm("May it also be used while you are away, as by the nightly schedule?")
    subscriptions.record_answer(db, agent, harness, is_unattended=is_unattended)
    say("Remembered for this project. To stop: `memcurator agents set --provider none`.\n")
    return True


def mention_terms(settings: Settings, agent: Agent) -> None:
    """Print the vendor's terms for a harness that a flag or setting names. Choosing an agent's own printed them."""
    if (harness := settings.harness()) and harness == settings.harness(agent):
        note(terms([harness]))


def withhold_if_unattended(agent: Agent | None) -> None:
    """Use the built-in engine in a script, with a warning, if the person allowed the harness only on a terminal."""
    if warning := withhold_quietly(agent):
        warn(warning)


def withhold_quietly(agent: Agent | None) -> str | None:
    """Take a harness from the agent for this command, if it may not run in a script. Return the warning if so."""
    if not agent or not agent.provider or agent.provider_from != "question" or agent.unattended == agent.provider:
        return None
    if sys.stdin.isatty() or sys.stderr.isatty():
        return None
    harness, agent.provider = agent.provider, None
    agent.models = {}
    return (
        f"{BY_NAME[harness].title} is not used without a terminal. "
        f"Pass --provider {harness}, or allow it with `memcurator agents set --unattended`."
    )


def terms(harnesses: list[str]) -> str:
    """Return what a person should know before a harness is their model."""
    who = BY_NAME[harnesses[0]].title if len(harnesses) == 1 else "Each"
    return (
        f"{who} runs under your own sign-in, and counts against its usage limits. Vendors limit what a subscription "
        "may be used for, especially by other programs and while you are away: check your plan's terms."
    )


def _describe(offer: Offer, token_limit: int) -> None:
    *others, last = (BY_NAME[name].title for name in offer.harnesses)
    installed = f"{', '.join(others)} and {last} are" if others else f"{last} is"
    size = f"about {int(float(f'{offer.tokens:.2g}')):,} tokens"
    say(f"Found {counted(offer.conversations, 'conversation')}; {installed} installed; {size} to read.", style="bold")
    say(
        "A model learns from what you keep correcting. Without one, only plain standing instructions are found.\n"
        "The model gets your own turns, failed commands and the memory files, with secrets redacted, and no tools.\n"
        f"One run stops at {token_limit:,} tokens. `memcurator curate --dry-run` shows the text."
    )
    say(terms(offer.harnesses))


def _choose(harnesses: list[str]) -> str | None:
    if len(harnesses) == 1:
        return harnesses[0] if typer.confirm(f"Use {BY_NAME[harnesses[0]].title} as the model?") else None
    choices = {str(number): name for number, name in enumerate(harnesses, 1)}
    listed = ", ".join(f"{number} for {BY_NAME[name].title}" for number, name in choices.items())
    while True:
        answer = typer.prompt(f"Use one as the model? Type {listed}, or n for none", default="n").strip().lower()
        if answer in (*choices, "n", "no", "none"):
            return choices.get(answer)
