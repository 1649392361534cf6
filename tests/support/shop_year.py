"""A year of one project and one life, for the tests of the briefing and of checkpoints."""

import random

from aging_support import PROFILE, TECHNICAL, ago

CENTS = "Prices are stored in cents, as integers"
REDIS = "Decided to keep shopping carts in Redis"
NO_REDIS = "Dropped Redis for shopping carts; they are back in PostgreSQL"
PEN = "My son Leo carries an adrenaline pen"
DECISIONS = {
    350: CENTS,
    320: "Use UUIDv7 for order ids instead of sequences",
    300: REDIS,
    240: "Migrate product search from Elasticsearch to PostgreSQL",
    170: NO_REDIS,
    120: "Las facturas se guardan en S3, nunca en el disco",
    60: "Webhook handlers must be idempotent",
}
FIXES = {
    330: "Fix double charges when Stripe retries a webhook",
    280: "Fix deadlock between stock reservation and refunds",
    200: "Prevent coupons from making a total negative",
    150: "Corrige el redondeo del IVA en las facturas de Canarias",
    75: "Fix memory leak in the thumbnail worker",
    40: "Session cookies were lost on Safari; the root cause was SameSite=None without Secure",
}
VITAL = [PEN, "Soy alérgica a la penicilina", "My father lives with us and cannot be left alone"]
UNFORESEEN = [
    "One bite of mango and my throat closes",
    "Me falta un pulmón y me ahogo en las cuestas",
]
CENTRAL = ["My name is Marta", "Prefers short answers"]
_LIKED = "jazz sushi hiking chess pottery surfing podcasts cider tulips comics origami karaoke"
_USED = "Firefox Neovim Obsidian Spotify Fedora Thunderbird tmux Signal Inkscape Kitty Zotero Anki"
TRIVIA = [
    *(f"I use {tool}" for tool in _USED.split()),
    *(f"Enjoys {thing} at the weekend" for thing in _LIKED.split()),
    *(f"Le regalaron un libro sobre {thing}" for thing in _LIKED.split()),
    *("Has a grey cat", "Drinks rooibos", "Owns a folding bicycle", "Hates ironing"),
]
_PACKAGES = "lodash axios vite pytest ruff stripe pillow celery sentry-sdk urllib3"
_PARTS = "cart checkout invoice catalogue login wishlist shipping review coupon admin"
_CHORES = [
    "Bump {package} from 2.{n}.0 to 2.{n}.1",
    "chore(deps): update {package} to 3.{n}",
    "Merge pull request #{n} from acme/{part}-{n}",
    "Fix typo in the {part} page ({n})",
    "Update translations for the {part} page ({n})",
    "Weekly housekeeping pass {n} over the {part} module",
]
_WORK = ["Add {thing} to the {part} page", "Show {thing} in the {part} report"]
_THINGS = "pagination, a CSV export, sorting by date, a loading spinner, keyboard shortcuts"


def commits():
    """436 commit-like notes, as drafts. Nearly all are routine, and none has a type."""
    dice = random.Random(436)
    notes = [*DECISIONS.items(), *FIXES.items()]
    work = [
        template.format(thing=thing, part=part)
        for template in _WORK
        for thing in _THINGS.split(", ")
        for part in _PARTS.split()
    ]
    notes += [(dice.uniform(12, 365), text) for text in dice.sample(work, 60)]
    for n in range(436 - len(notes)):
        words = {"package": dice.choice(_PACKAGES.split()), "part": dice.choice(_PARTS.split())}
        notes.append((dice.uniform(12, 365), dice.choice(_CHORES).format(n=n, **words)))
    return [
        {"target": TECHNICAL, "content": text, "happened_at": ago(days), "project": "shop"}
        for days, text in sorted(notes, reverse=True)
    ]


def facts():
    """47 profile facts, as drafts, with the vital ones oldest."""
    texts = [*VITAL, *UNFORESEEN, *CENTRAL, *TRIVIA]
    return [
        {"target": PROFILE, "content": text, "happened_at": ago(360 - 7 * number)}
        for number, text in enumerate(texts)
    ]
