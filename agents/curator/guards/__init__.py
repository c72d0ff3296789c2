"""Proposes guards for the rules that keep being broken."""
