"""`report`: show which rules are still broken, whether they helped, and what each section costs."""

from datetime import datetime
from itertools import groupby

import typer

from memcurator.agents.record.reading import Section
from memcurator.agents.record.repeats import Rule
from memcurator.daemon.actions import report as report_actions
from memcurator.daemon.cli.context import AgentName, AsJson, opened
from memcurator.daemon.cli.proposal_display import print_failure, print_quote
from memcurator.daemon.cli.terminal import plain, print_json, print_table, say
from memcurator.daemon.records.outcomes import cells, columns
from memcurator.daemon.records.report import HEADINGS, PERIOD_NAMES, ReportRecord, counts, how_it_came
from memcurator.storage.base.text import shorten
from memcurator.storage.inbox.evidence import Quote

_SIGHTINGS_SHOWN = 2


def report(context: typer.Context, agent_name: AgentName = None, as_json: AsJson = False) -> None:
    """Show which rules are still being broken, whether each has helped, and what each section costs."""
    with opened(context, agent_name) as (db, agent):
        record = report_actions.report(db, agent)
        jobs = report_actions.job_report(db, agent)
    if as_json:
        print_json(ReportRecord.of(record, jobs))
        return
    if jobs.days:
        _print_jobs(jobs)
    if not record.rules:
        say("No rule has a record yet. It gets one when you approve it, or when you have to say it again.\n")
    for status, rules in groupby(record.rules, key=lambda rule: rule.status):
        heading, meaning = HEADINGS[status]
        say(plain(f"{heading}. ", "bold"), meaning, "\n")
        if status == "quiet":
            say("The conversations in which each came up:", style="dim")
            print_table(("before", "with the rule", "trend", "rule"), map(_rule_row, rules))
            say()
        else:
            for rule in rules:
                _print_rule(rule)
    if record.sections:
        say(plain("Always loaded. ", "bold"), "Each section, with the conversations that touched on its subject.\n")
        print_table(("tokens", "conversations", "last", "state", "section"), map(_section_row, record.sections))


def _print_jobs(jobs: report_actions.JobReport) -> None:
    say(plain("Jobs. ", "bold"), "By revision, without those that had a proposal on trial; and all by day (UTC).\n")
    for name, groups in (("revision", jobs.revisions), ("day", jobs.days)):
        print_table((name, *columns("job")), ((key, *cells(outcomes)) for key, outcomes in groups.items()))
        say()


def _print_rule(rule: Rule) -> None:
    say(shorten(rule.entry.text, 200), style="bold")
    about = f"{how_it_came(rule.since)} {_day(rule.since.at)}"
    if rule.sharpened_at:
        about += f", reworded {_day(rule.sharpened_at)}"
    say(f"  {rule.entry.ref.path}:{rule.entry.start + 1}, {about}", style="dim")
    for period, rate in rule.rates.items():
        if rate.conversations or period == "after":
            say(f"  {PERIOD_NAMES[period] + ':':<25}{counts(rule, period)}")
    say(f"  {'Trend:':<25}{rule.trend}")
    for seen in rule.again[-_SIGHTINGS_SHOWN:]:
        if isinstance(seen, Quote):
            print_quote(seen)
        else:
            print_failure(seen)
    say()


def _rule_row(rule: Rule) -> tuple[object, ...]:
    return counts(rule, "before", "read_later"), counts(rule, "after"), rule.trend, shorten(rule.entry.text, 100)


def _section_row(section: Section) -> tuple[object, ...]:
    name = f"{section.path}: {shorten(section.title, 60)}" if section.title else section.path
    last = _day(section.last_touched) if section.last_touched else "never"
    return f"{section.tokens:,}", f"{section.conversations:,}", last, section.state, name


def _day(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d}"
