"""Lessons, proposals, and the decisions that change a memory."""
