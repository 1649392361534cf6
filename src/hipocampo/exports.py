"""The public API. Import these names from `hipocampo`, which loads this module on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

from hipocampo.core.assembly import kinds
from hipocampo.core.assembly.offers import Kind, Offer, Options, Service, hookimpl, hookspec
from hipocampo.core.assembly.registry import Registry
from hipocampo.core.assembly.settings import Settings
from hipocampo.core.cli.terminal import echo, inert
from hipocampo.core.cli.tool_commands import json_option, print_reply, run_tool
from hipocampo.core.db.migrations import Migrations, applied_migrations, migrate, search_path
from hipocampo.core.db.sql import Sql
from hipocampo.core.errors import (
    ConfigError,
    DatabaseError,
    HipocampoError,
    InvalidInput,
    NotFound,
    TextRejected,
    Unavailable,
    VersionConflict,
    suggest,
)
from hipocampo.core.files import replacing
from hipocampo.core.jobs import Jobs
from hipocampo.core.kernel import Kernel
from hipocampo.core.memory import fields, labels, times
from hipocampo.core.memory.arguments import (
    MEMORY_TYPES,
    DerivedFrom,
    HappenedAt,
    MemoryType,
    Pinned,
    Supersedes,
    Version,
    check_draft,
    without_defaults,
)
from hipocampo.core.memory.catalogue import Catalogue
from hipocampo.core.memory.erasing import apply_tombstones
from hipocampo.core.memory.erasing_many import BulkErasure
from hipocampo.core.memory.journal import JournalEntry
from hipocampo.core.memory.memories import Memories
from hipocampo.core.memory.model import (
    Document,
    Draft,
    Memory,
    Operation,
    Passage,
    Receipt,
    parse,
    public_id,
)
from hipocampo.core.memory.passages import split as split_passages
from hipocampo.core.memory.succession import Link
from hipocampo.core.memory.tombstones import Tombstone, Tombstones
from hipocampo.core.memory.writer import Writer
from hipocampo.core.parts import (
    Check,
    DatabaseServer,
    Embedder,
    Enricher,
    Finding,
    Indexer,
    Job,
    McpPrompt,
    McpResource,
    Phase,
    Purpose,
    Scorer,
    Target,
    Task,
    Transport,
)
from hipocampo.core.progress import Progress, no_progress
from hipocampo.core.search.filters import Filters, Scope
from hipocampo.core.search.json_filters import JsonFilter, json_condition
from hipocampo.core.search.request import NamedPeriod, SearchRequest, Verbatim
from hipocampo.core.search.results import Hit, SearchResult, StepReport
from hipocampo.core.search.state import GOOD_MATCH, Candidate, Search
from hipocampo.core.search.weights import read_weights
from hipocampo.core.sockets import calling, listening
from hipocampo.core.tools import Reply, Tool, tool

if TYPE_CHECKING:
    from hipocampo.apps.facade import Hipocampo
    from hipocampo.apps.recollections import Recollection, Recollections
    from hipocampo.core.db.database import Database
    from hipocampo.core.embedding import Embeddings
    from hipocampo.core.memory import phrases
else:
    _LATE = {
        "Database": "core.db.database",
        "Embeddings": "core.embedding",
        "Hipocampo": "apps.facade",
        "Recollection": "apps.recollections",
        "Recollections": "apps.recollections",
    }

    def __getattr__(name: str) -> object:
        """Import these on first use: loading psycopg, numpy or many patterns is slow."""
        if name == "phrases":
            return import_module("hipocampo.core.memory.phrases")
        if name in _LATE:
            return getattr(import_module(f"hipocampo.{_LATE[name]}"), name)
        raise AttributeError(f"module 'hipocampo' has no attribute {name!r}")


__all__ = [
    "GOOD_MATCH",
    "MEMORY_TYPES",
    "BulkErasure",
    "Candidate",
    "Catalogue",
    "Check",
    "ConfigError",
    "Database",
    "DatabaseError",
    "DatabaseServer",
    "DerivedFrom",
    "Document",
    "Draft",
    "Embedder",
    "Embeddings",
    "Enricher",
    "Filters",
    "Finding",
    "HappenedAt",
    "Hipocampo",
    "HipocampoError",
    "Hit",
    "Indexer",
    "InvalidInput",
    "Job",
    "Jobs",
    "JournalEntry",
    "JsonFilter",
    "Kernel",
    "Kind",
    "Link",
    "McpPrompt",
    "McpResource",
    "Memories",
    "Memory",
    "MemoryType",
    "Migrations",
    "NamedPeriod",
    "NotFound",
    "Offer",
    "Operation",
    "Options",
    "Passage",
    "Phase",
    "Pinned",
    "Progress",
    "Purpose",
    "Receipt",
    "Recollection",
    "Recollections",
    "Registry",
    "Reply",
    "Scope",
    "Scorer",
    "Search",
    "SearchRequest",
    "SearchResult",
    "Service",
    "Settings",
    "Sql",
    "StepReport",
    "Supersedes",
    "Target",
    "Task",
    "TextRejected",
    "Tombstone",
    "Tombstones",
    "Tool",
    "Transport",
    "Unavailable",
    "Verbatim",
    "Version",
    "VersionConflict",
    "Writer",
    "applied_migrations",
    "apply_tombstones",
    "calling",
    "check_draft",
    "echo",
    "fields",
    "hookimpl",
    "hookspec",
    "inert",
    "json_condition",
    "json_option",
    "kinds",
    "labels",
    "listening",
    "migrate",
    "no_progress",
    "parse",
    "phrases",
    "print_reply",
    "public_id",
    "read_weights",
    "replacing",
    "run_tool",
    "search_path",
    "split_passages",
    "suggest",
    "times",
    "tool",
    "without_defaults",
]
