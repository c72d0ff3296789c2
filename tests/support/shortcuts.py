"""Patches that spare the test process work which no test looks at. Daemons and other child processes do all of it."""

import dataclasses
import functools
import os
import shutil
import sqlite3

import fastapi.routing
import typer.main
from sqlalchemy import create_engine, event
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.pool import Pool
from sqlalchemy.util import LRUCache

from memcurator.storage.database.connection import Database


def build_commands_once(patch):
    patch.setattr(typer.main, "get_command", functools.cache(typer.main.get_command))


def analyse_routes_once(patch):
    """Keep what FastAPI derives from the signature of each route, which is most of the cost of a new app."""
    analyse = functools.cache(fastapi.routing.get_dependant)

    def get_dependant(**route):
        shared = analyse(**route)
        return dataclasses.replace(shared, dependencies=list(shared.dependencies))  # The router adds to this list.

    patch.setattr(fastapi.routing, "get_dependant", get_dependant)
    patch.setattr(fastapi.routing, "create_model_field", functools.cache(fastapi.routing.create_model_field))


def compile_statements_once(patch):
    """Let all engines share one cache of compiled SQL. Its keys hold the dialect, so those of a kind must be equal."""
    with_cache = functools.partial(create_engine, execution_options={"compiled_cache": LRUCache(5000)})
    patch.setattr("memcurator.storage.database.connection.create_engine", with_cache)
    patch.setattr(DefaultDialect, "__eq__", lambda one, other: type(one) is type(other), raising=False)
    patch.setattr(DefaultDialect, "__hash__", lambda dialect: hash(type(dialect)), raising=False)


def never_wait_for_the_disk(patch):
    """Turn off fsync in this process. Only a power cut would show the difference."""

    @event.listens_for(Pool, "checkout")
    def turn_off(connection, record, _):
        if isinstance(connection, sqlite3.Connection) and record.info.get("is_synchronous", True):
            connection.execute("PRAGMA synchronous = OFF")
            record.info["is_synchronous"] = False

    patch.setattr(os, "fsync", lambda _: None)


def copy_new_databases_from(template, patch):
    """Open a SQLite file that does not exist yet as a copy of `template`, in place of migrating it."""
    enter = Database.__enter__

    def enter_copy(db):
        if db.file and not db.file.exists() and db.file.parent.is_dir():
            shutil.copy(template, db.file)
        return enter(db)

    patch.setattr(Database, "__enter__", enter_copy)
