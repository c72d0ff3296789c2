"""Keeps a process that runs for months small. Only glibc's allocator needs to be told."""

import ctypes
import platform

from memcurator.agents.language.words import term_list
from memcurator.storage.memory.entries import parse

_GLIBC = platform.libc_ver()[0] == "glibc"
_M_ARENA_MAX = -8


def share_arenas() -> None:
    """Before threads start. Each would otherwise keep free memory of its own."""
    if _GLIBC:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def release() -> None:
    """When no job runs. The caches serve the steps of one job, and hold users' text."""
    parse.cache_clear()
    term_list.cache_clear()
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
