"""Memory that works by itself: capture, recall and consolidation."""
