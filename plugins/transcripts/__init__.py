"""Readers for the transcripts of clients, and for the exports of chat services."""
