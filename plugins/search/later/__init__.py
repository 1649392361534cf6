"""Ties a memory to the later statements that may replace it."""
