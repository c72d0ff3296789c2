"""Runs an agent's jobs as a Deep Agent, on the memory that is curated."""
