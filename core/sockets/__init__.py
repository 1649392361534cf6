"""The private sockets on which short-lived programs reach a running server."""
