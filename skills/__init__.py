"""Agent Skills folders, among them the curator's own instructions."""
