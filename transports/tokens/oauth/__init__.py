"""OAuth for remote clients. A grant stands in for the token that its user typed at consent."""
