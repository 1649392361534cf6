"""The short way into Hipocampo, for applications that keep memories for their users."""
