"""Brings the always-loaded part of a memory within its token budget."""
