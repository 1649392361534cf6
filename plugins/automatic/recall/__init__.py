"""Chooses the few memories that are worth adding to a prompt, and usually none."""
