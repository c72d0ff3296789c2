"""Turns transcript files and checkpointer threads into stored conversations. No model calls."""
