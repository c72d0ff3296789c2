"""Transcript files: finding them, and reading them into turns. No database here."""
