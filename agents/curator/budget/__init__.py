"""Bringing what is always loaded within a budget."""
