"""A memory's revisions, and where each entry came from."""
