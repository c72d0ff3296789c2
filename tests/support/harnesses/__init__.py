"""Runs the real harnesses against a mock of their model."""
