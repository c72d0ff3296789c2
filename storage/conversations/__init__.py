"""Transcripts: finding, reading and keeping them."""
