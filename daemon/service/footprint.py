"""Keeps the memory use of a long-running process low. Only glibc's allocator needs this help."""

import ctypes
import platform

from memcurator.agents.language import words
from memcurator.storage.memory import entries

_GLIBC = platform.libc_ver()[0] == "glibc"
_M_ARENA_MAX = -8


def share_arenas() -> None:
    """Make all threads share two malloc arenas. Call it before any thread starts.

    Each thread would otherwise keep free memory of its own.
    """
    if _GLIBC:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def release() -> None:
    """Clear the caches and give free memory back to the system. Call it when no job runs.

    The caches help only within one job, and they hold users' text.
    """
    entries.clear_caches()
    words.clear_caches()
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
