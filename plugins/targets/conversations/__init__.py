"""The target for captured and imported exchanges."""
