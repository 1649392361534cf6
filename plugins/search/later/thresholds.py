"""From what likelihood on a pair is used for what.

A reader can dismiss a wrong tie at a glance, but is misled by a missing one. So ties are made
freely, and the order is changed with care.
"""

POSSIBLE = 0.03
"""It is stored, and the likeliest such statements are shown under a search's leading hit."""
PLAUSIBLE = 0.13
"""It is shown under any hit, in the reply to a save, in the briefing and in Review."""
IN_DOUBT = 0.25
"""The earlier one no longer scores as a confident answer."""
NOT_FIRST = 0.5
"""A pair that must not change the order has at most this."""
LIKELY = 0.7
"""A search puts the later one first."""
SURE = 0.85
"""The later one may then score as a confident answer."""

RIVAL = 0.6
"""Beside the likeliest pair, another counts if it has this share of its likelihood."""
