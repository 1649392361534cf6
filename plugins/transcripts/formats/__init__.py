"""One reader for each client or chat service."""
