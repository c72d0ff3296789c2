"""Turns an engine's plan into drafts, and checks and replays them."""
