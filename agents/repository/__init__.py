"""Holds a memory against its git repository: what entries name, what git knows of it, and a model's reading."""
