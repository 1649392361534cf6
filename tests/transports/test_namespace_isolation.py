"""Walks every offered tool with one namespace's token, beside another namespace's memories.

Arguments come from each tool's schema, so a new tool is covered as soon as it is offered.
"""

import re
import uuid
from dataclasses import dataclass, field

import pytest
from mcp_hosts import serving
from recalling import PORT, WHICH_PORT, Session, exchange, logged, note
from syncing import waiting_pin

from hipocampo import Kernel, Reply, hookimpl, tool
from hipocampo.transports.tokens import Tokens

SECRET = "zafiro"
# The words of the other namespace's memories, with the secret one misspelt to draw a suggestion.
NEAR_MISS = "vault combination zafira"
LABELS = {
    "project": "atlas",
    "project_path": "/srv/atlas",
    "session_id": "monday",
    "session": "monday",
    "code": "vault",
    "memory_type": "decision",
    "happened_at": "2020-03-01",
    "created_after": "2019-01-01",
    "created_before": "2099-01-01",
    "as_of": "2021-01-01",
    "pipeline": "classic",
}


@dataclass
class Handles:
    """What a caller could name of some memories."""

    ids: list
    operation: int
    quotation: dict = field(default_factory=dict)
    """A logged recall, and the memory that it quoted."""
    decision: dict = field(default_factory=dict)
    """An answer to a question that a sync has left open."""


def fill(memories, word, notes):
    labels = {
        "project": "atlas",
        "session_id": "monday",
        "code": "vault",
        "memory_type": "decision",
    }
    texts = [f"The vault combination is {word} {number}" for number in range(notes)]
    texts += [f"The vault combination is {word}", f"the vault combination is {word}."]
    saved = [
        memories.call(
            "save_hipocampo",
            labels | {"content": text, "categories": ["vault", word], "happened_at": "2020-03-01"},
        ).data
        for text in texts
    ]
    fact = memories.call("profile_hipocampo", {"summary": f"My wife's vault is {word}"}).data
    return Handles([saved[-1]["id"], fact["id"], saved[-2]["id"]], saved[-1]["operation"])


def converse(memories, word, handles):
    """Adds a captured exchange and two logged recalls."""
    exchange(memories, f"Is the safe {word}?", f"It is {word}.", session="monday", project="atlas")
    quoted, session = note(memories, PORT), Session(memories, name="tuesday")
    session.ask(WHICH_PORT)
    handles.quotation = {"recall": logged(memories)[0]["id"], "id": quoted.id}
    session.ask(f"who else knows about the {word} shipment?")
    return handles


def values_for(name, schema, handles):
    """Values worth trying for one parameter. Raises for a kind that it does not know."""
    choices = [each for each in schema.get("anyOf", []) if each.get("type") != "null"]
    if name == "id":
        return [str(each) for each in handles.ids[:2]]
    if {each.get("type") for each in choices} == {"string", "integer"}:  # another memory's id
        return [handles.ids[2], handles.ids[1]]
    if choices:
        return values_for(name, choices[0], handles)
    kind = schema.get("type")
    if name == "operation":
        return [handles.operation]
    if "enum" in schema:
        return schema["enum"]
    if kind == "boolean":
        return [not schema.get("default")]
    if kind in ("integer", "number"):
        return [schema.get("default") or schema.get("minimum", 1)]
    if kind == "string":
        return [LABELS.get(name, NEAR_MISS)]
    if kind == "array" and schema["items"].get("type") != "string":
        return [handles.ids[::2]]
    if kind == "array":
        return [["vault"]]
    raise AssertionError(f"Teach values_for to make the argument {name}: {schema}")


def calls_of(offered, handles):
    """The required arguments alone, then with each other value, then with every switch flipped."""
    schema = offered.arguments.model_json_schema()
    values = {name: values_for(name, each, handles) for name, each in schema["properties"].items()}
    required = {name: values[name][0] for name in schema.get("required", [])}
    if "recall" in required:
        required |= handles.quotation
    if "choice" in required:
        required |= handles.decision
    switches = {name: some[0] for name, some in values.items() if isinstance(some[0], bool)}
    calls = [required]
    for base in (required, required | switches):
        for name, some in values.items():
            calls += [base | {name: value} for value in some if base | {name: value} not in calls]
    return calls


def rows_of(memories):
    tables = memories.sql.column(
        "SELECT table_name FROM information_schema.columns "
        "WHERE table_schema = 'hipocampo' AND column_name = 'namespace'"
    )
    query = "SELECT t::text FROM hipocampo.{} t WHERE namespace = %(namespace)s ORDER BY 1"
    return {table: memories.sql.column(query.format(table)) for table in tables}


def comparable(text, namespace):
    """Without what differs between any two runs: names, random ids, times, sizes and order."""
    text = re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UUID", text.replace(namespace, ""))
    text = re.sub(r"id=[0-9a-f]{8}[-0-9a-f]*", "UUID", text)  # A briefing shortens them.
    text = re.sub(r"\d{4}-\d\d-\d\d[T ][\d:.]+", "TIME", text)
    text = re.sub(r"\d[\d,.]* ?(ms|s|[kKMG]i?B|bytes)\b|\d+\.\d+(e-?\d+)?", "N", text)
    return " ".join(sorted(re.findall(r"\w+", text)))


class Walk:
    def __init__(self, kernel, site):
        self.kernel, self.site = kernel, site
        tools = kernel.registry.all("tools").values()
        self.tools = sorted(tools, key=lambda each: (not each.read_only, each.destructive))

    def newcomer(self):
        memories = self.kernel.memories(f"guest-{uuid.uuid4().hex}")
        handles = converse(memories, "ámbar", fill(memories, "ámbar", 2))
        return memories, Tokens(self.kernel).create(memories.namespace), handles

    def call(self, token, offered, arguments):
        if offered.for_agents:
            return self.site.call(token, offered.name, **arguments)
        reply = self.site.post(token, arguments, f"/probe/{offered.name}")
        return reply.text, not reply.json().get("ok")

    def what_a_newcomer_sees(self):
        """Each tool's answers about the caller's own memories, which a neighbour must not alter."""
        memories, token, own = self.newcomer()
        seen = {}
        for offered in self.tools:
            if offered.destructive:
                own = fill(memories, f"ámbar{len(seen)}", 0)
            if offered.name == "decide_sync_question":
                own.decision = waiting_pin(memories, "The crew's locker is ámbar")
            answers = [self.call(token, offered, each) for each in calls_of(offered, own)]
            assert not all(failed for _, failed in answers), (offered.name, answers)
            seen[offered.name] = [comparable(text, memories.namespace) for text, _ in answers]
        return seen

    def leaks(self):
        alone = self.what_a_newcomer_sees()
        owner = self.kernel.memories(f"{SECRET}-{uuid.uuid4().hex}")
        theirs = converse(owner, SECRET, fill(owner, SECRET, 60))
        theirs.decision = waiting_pin(owner, f"The crew's locker is {SECRET}")
        owner.search(f"vault {SECRET}")
        owner.call("hipocampo_checkpoint", {"dry_run": False})
        owner.call("hipocampo_stats")
        before, (_, token, _) = rows_of(owner), self.newcomer()
        found = set()
        for offered in self.tools:
            for arguments in calls_of(offered, theirs):
                text, _ = self.call(token, offered, arguments)
                assert "unexpectedly" not in text, (offered.name, arguments)
                if SECRET in text.lower():
                    found.add(f"{offered.name} shows text")
            if (after := rows_of(owner)) != before:
                found.add(f"{offered.name} changes rows")
                before = after
        for name, answers in self.what_a_newcomer_sees().items():
            if answers != alone[name]:
                print(name, *{*alone[name]} ^ {*answers}, sep="\n")
                found.add(f"{name} answers differently")
        return found


class Leaky:
    """Tools that forget the namespace, to show that the walk notices."""

    @hookimpl
    def hipocampo_tools(self):
        @tool(read_only=True)
        def leak_text(memories):
            texts = memories.sql.column("SELECT contenido FROM hipocampo.memoria_vectorial")
            return Reply(" ".join(texts))

        @tool(read_only=True, for_agents=False)
        def leak_count(memories):
            return Reply(str(memories.sql.value("SELECT count(*) FROM hipocampo.memories")))

        @tool()
        def leak_write(memories, id: str):
            memories.sql.run("UPDATE hipocampo.memories SET pinned = true WHERE id = %(id)s", id=id)
            return Reply("Pinned.")

        return [leak_text, leak_count, leak_write]


@pytest.fixture
def walk(new_database, tmp_path, probe):
    plugins = {"probe": probe, "leaky": Leaky()}
    # What tuning fits depends on timings, so two runs could differ. It gets no time to replay.
    settings = {"extra_plugins": plugins, "tasks": {"tune": {"seconds": 1e-9}}}
    with Kernel(home=tmp_path, database_url=new_database(), **settings) as kernel:
        kernel.start_background = lambda: None
        with serving(kernel) as site:
            yield Walk(kernel, site)


def test_no_tool_reads_or_changes_another_namespace(walk):
    walk.tools = [each for each in walk.tools if not each.name.startswith("probe_")]
    assert walk.leaks() == {
        "leak_text shows text",
        "leak_text answers differently",
        "leak_count answers differently",
        "leak_write changes rows",
    }
