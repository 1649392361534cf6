"""Prompts with which the user's own agent turns conversations into notes."""
