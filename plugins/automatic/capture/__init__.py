"""Answers the hooks of a client, from within the server that the client runs."""
