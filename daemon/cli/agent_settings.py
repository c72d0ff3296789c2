"""`agents set`: change and show an agent's own settings."""

import os
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from memcurator.agents import personal_data
from memcurator.agents.collect import checkpointers
from memcurator.agents.models.endpoint import PROVIDERS, ModelRole
from memcurator.daemon import cron
from memcurator.daemon.actions import agents
from memcurator.daemon.cli.context import AgentName, AsJson, opened, settings_of
from memcurator.daemon.cli.subscriptions import terms
from memcurator.daemon.cli.terminal import note, print_json, say, warn, when
from memcurator.daemon.records.curation import AgentRecord
from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.tables import Agent, Limits, ProposalKind, now
from memcurator.storage.transcripts import entire


def set_(
    context: typer.Context,
    budget: Annotated[
        int | None,
        typer.Option(metavar="TOKENS", min=0, max=10**9, help="Limit the always-loaded tokens; 0 for no limit."),
    ] = None,
    inbox: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10**6, help="The maximum number of proposals in the inbox.")
    ] = None,
    auto_approve: Annotated[
        str | None,
        typer.Option(
            metavar="KINDS",
            help="Kinds of proposal to approve without asking, such as `merge,move`; or `all`, or `none`.",
        ),
    ] = None,
    schedule: Annotated[
        str | None, typer.Option(metavar="CRON", help="When the daemon curates, such as `0 3 * * *`; or `off`.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The schedule's zone, such as Europe/Berlin; or `local`.")
    ] = None,
    sources: Annotated[
        list[str] | None,
        typer.Option(
            "--source",
            metavar="PATH",
            help="Also read this transcript, folder, checkpointer or Entire branch. "
            "Repeat for several. Replaces the list; `none` clears it.",
        ),
    ] = None,
    teachers: Annotated[
        list[str] | None,
        typer.Option(
            "--teacher",
            metavar="NAME",
            help="In sources and posted conversations, learn only from this speaker. "
            "Repeat for several. Replaces the list; `all` clears it.",
        ),
    ] = None,
    user_memory: Annotated[
        Literal["review", "auto", "off"] | None,
        typer.Option(
            metavar="MODE",
            help="End users' preferences: `review` each one, approve them with `auto`, or keep none with `off`.",
        ),
    ] = None,
    provider: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="This agent's provider, overriding MEMCURATOR_PROVIDER; or `none`."),
    ] = None,
    unattended: Annotated[
        bool | None,
        typer.Option(
            "--unattended/--no-unattended",
            help="Whether the daemon and scripts may use your coding agent as the model.",
        ),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="ROLE=NAME",
            help="This agent's model, or `none`. "
            "ROLE is optional: `default`, `run`, `reflect`, `consolidate`, `replay` or `fallback`.",
        ),
    ] = None,
    limits: Annotated[
        list[str] | None,
        typer.Option(
            "--limit",
            metavar="NAME=N",
            help="Limit each job's `steps`, `tokens`, `seconds` or `tool-seconds`, "
            "or each user's `user-workers`, `user-jobs` or daily `user-tokens`.",
        ),
    ] = None,
    pii: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND=HOW",
            help="Treat personal data in jobs. KIND is `email`, `credit_card`, `ip`, `mac_address` or `url`. "
            "HOW is `redact`, `mask`, `hash`, `block` or `allow`.",
        ),
    ] = None,
    read_repository: Annotated[
        bool | None,
        typer.Option(
            "--read-repository/--no-read-repository",
            help="Whether a chat model may read tracked files. This sends code.",
        ),
    ] = None,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Change an agent's settings, and show them."""
    values: dict[str, object] = {"inbox_limit": inbox} if inbox else {}
    if read_repository is not None:
        values["read_repository"] = read_repository
    if budget is not None:
        values["budget"] = budget or None
    if auto_approve is not None:
        values["auto_approve"] = _kinds(auto_approve)
    if schedule is not None:
        values["schedule"] = None if schedule.strip().lower() == "off" else cron.checked(schedule)
    if timezone is not None:
        values["timezone"] = None if timezone.strip().lower() == "local" else cron.zone(timezone).key
    if sources:
        values["sources"] = [] if sources == ["none"] else list(dict.fromkeys(map(_source, sources)))
    if teachers:
        if not all(name.strip() for name in teachers):
            raise typer.BadParameter("--teacher is empty. Give a speaker's name, or `all`.")
        values["teachers"] = [] if teachers == ["all"] else teachers
    if user_memory:
        values["user_memory"] = user_memory
    own_provider = None if provider is None else _provider(provider)
    if provider is not None:
        values["provider"] = own_provider
        values["provider_from"] = "command"
    settings = settings_of(context)
    with opened(context, agent_name, or_person=True, needs_folder=False) as (db, agent):
        if agent.is_person and (values.keys() != {"budget"} or models or limits or pii or unattended is not None):
            raise CuratorError(f"Your own files have one setting. Give --budget alone with --agent {agent.name}.")
        if models:
            values["models"] = _models(agent.models, models)
        if limits:
            values["limits"] = _limits(agent.limits, limits)
        if pii:
            values["pii"] = _pii(agent.pii, pii)
        if provider is not None and own_provider != agent.provider:
            agent.provider = own_provider
            values["unattended"] = None
            if agent.models and not models:
                kept = ", ".join(agent.models.values())
                warn(f"{agent.name} keeps the models chosen for its last provider: {kept}. Change them with --model.")
        harness = settings.harness(agent)
        if unattended and not harness:
            raise CuratorError(
                f"--unattended needs a coding agent as the model, and {agent.name} has none. Also give --provider NAME."
            )
        if unattended is not None:
            values["unattended"] = harness if unattended else None
        agents.change(db, agent, values)
    if harness and (provider or unattended):
        note(terms([harness]))
    if as_json:
        print_json(AgentRecord.of(agent))
    elif agent.is_person:
        say(f"The budget of each of your files for all projects: {agent.budget or 'none'}.")
    else:
        _print_settings(settings, agent, with_user_memory=bool(user_memory))


def _print_settings(settings: Settings, agent: Agent, *, with_user_memory: bool) -> None:
    kinds = ", ".join(agent.auto_approve) or "none"
    say(f"{agent.name}: budget {agent.budget or 'none'}, inbox {agent.inbox_limit}, auto-approve {kinds}.")
    say(schedule_line(agent, settings.timezone))
    _print_limits(agent)
    if agent.provider:
        say(f"Provider: {agent.provider}.")
    if harness := settings.harness(agent):
        say(unattended_line(agent, harness))
    if agent.models:
        say(f"Models: {', '.join(f'{role}={name}' for role, name in agent.models.items())}.")
    if agent.read_repository is not None:
        say(f"A chat model may {'' if agent.read_repository else 'not '}read its repository.")
    if agent.sources:
        say(f"Sources: {', '.join(agent.sources)}.")
    if with_user_memory or agent.user_memory != "review":
        say(f"Users' own memory: {agent.user_memory}.")
    if agent.teachers:
        say(f"Teachers: {', '.join(agent.teachers)}.")


def schedule_line(agent: Agent, default_zone: str | None) -> str:
    if not (slot := cron.next_run(agent, default_zone)):
        return "Schedule: off."
    zone = agent.timezone or default_zone
    missed = " (missed: it runs when a daemon starts)" if slot < now() - timedelta(minutes=2) else ""
    if zone:
        return f"Schedule: {agent.schedule}, {zone}. Next run: {when(slot)} local time{missed}."
    return f"Schedule: {agent.schedule}, local time. Next run: {when(slot)}{missed}."


def unattended_line(agent: Agent, harness: str) -> str:
    if agent.unattended == harness:
        return f"The daemon may use {harness}."
    return f"The daemon uses the built-in engine. `memcurator agents set --unattended` lets it use {harness}."


def _source(given: str) -> str:
    if given == entire.BRANCH:
        return given
    if checkpointers.is_url(given):
        checkpointers.check_storable(given)
        return given
    path = Path(os.path.expanduser(given)).resolve()  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if not given or not path.exists():
        raise CuratorError(f"There is no {given!r}. Name a transcript, or a folder that will hold some.")
    return str(path)


def _kinds(text: str) -> list[str]:
    known = [kind for kind in get_args(ProposalKind) if kind not in ("write", "guard")]
    given = text.lower().replace(",", " ").split()
    if given in (["all"], ["none"]):
        return list(known) if given == ["all"] else []
    if "write" in given:
        raise typer.BadParameter("An agent's own write always needs a person.")
    if "guard" in given:
        raise typer.BadParameter("A guard always needs a person.")
    if unknown := [kind for kind in given if kind not in known]:
        raise typer.BadParameter(f"{unknown[0]!r} is not a kind of proposal. Choose from {', '.join(known)}.")
    return [kind for kind in known if kind in given]


def _provider(given: str) -> str | None:
    name = given.strip().lower()
    if name != "none" and name not in PROVIDERS:
        raise typer.BadParameter(f"{name!r} is not a provider. Choose from {', '.join(PROVIDERS)}.")
    return None if name == "none" else name


def _models(old: dict[str, str], given: list[str]) -> dict[str, str]:
    models = dict(old)
    for role, equals, name in (text.partition("=") for text in given):
        if not equals:
            role, name = "default", role
        role = role.strip().lower()
        if role not in get_args(ModelRole):
            raise typer.BadParameter(f"{role!r} is not a model's role. Choose from {', '.join(get_args(ModelRole))}.")
        models[role] = name.strip()
    return {role: name for role, name in models.items() if name not in ("", "none")}


def _limits(old: Limits, given: list[str]) -> Limits:
    changed = asdict(old)
    for text in given:
        name, _, number = text.replace(" ", "").lower().replace("-", "_").partition("=")
        if name in changed and name.startswith("user_") and number == "none":
            changed[name] = None
        elif name in changed and number.isdecimal() and len(number) <= 9 and int(number) > 0:
            changed[name] = int(number)
        else:
            known = ", ".join(changed).replace("_", "-")
            raise typer.BadParameter(
                f"{text!r} is not a limit. Write it like steps=50, or user-jobs=none. The limits are {known}."
            )
    return Limits(**changed)


def _pii(old: dict[str, str], given: list[str]) -> dict[str, str]:
    rules = dict(old)
    for text in given:
        kind, _, how = text.replace(" ", "").lower().replace("-", "_").partition("=")
        if kind not in personal_data.KINDS or how not in (*personal_data.STRATEGIES, "allow"):
            raise typer.BadParameter(
                f"{text!r} is not valid. Write --pii like email=redact. "
                f"The kinds are {', '.join(personal_data.KINDS)}. "
                f"Each takes {', '.join(personal_data.STRATEGIES)} or allow."
            )
        rules[kind] = how
    return {kind: how for kind, how in rules.items() if how != "allow"}


def _print_limits(agent: Agent) -> None:
    limits = {name.replace("_", "-"): most for name, most in asdict(agent.limits).items() if most}
    of_job = [f"{most:,} {name}" for name, most in limits.items() if not name.startswith("user-")]
    of_user = [f"{most:,} {name.removeprefix('user-')}" for name, most in limits.items() if name.startswith("user-")]
    say(f"Limits of a job: {', '.join(of_job)}.")
    if of_user:
        say(f"Limits of a user: {', '.join(of_user)}.")
    if agent.pii:
        say(f"Personal data: {', '.join(f'{how} {kind}' for kind, how in agent.pii.items())}.")
