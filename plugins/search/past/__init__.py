"""Searches what held at an earlier time."""
