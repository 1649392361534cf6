"""Builds made-up records in the shapes that the clients write."""

import json
import uuid
import zipfile

AT = "2026-03-02T10:00:00Z"


def write(path, content):
    """Write text, bytes, or a list of records as JSON Lines."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        content = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(name, value if isinstance(value, str) else json.dumps(value))
    return path


def claude(kind, content, model="claude", **fields):
    message = {"role": kind, "content": content, "model": model}
    base = {"type": kind, "sessionId": "s1", "cwd": "/gone/shop", "timestamp": AT}
    return {**base, "uuid": str(uuid.uuid4()), "message": message, **fields}


def claude_session(session, *pairs, **fields):
    return [
        claude(kind, said, sessionId=session, **fields)
        for pair in pairs
        for kind, said in zip(("user", "assistant"), pair, strict=True)
    ]


def codex(kind, **payload):
    return {"timestamp": AT, "type": kind, "payload": payload}


def chatgpt(name, *messages):
    """A conversation with one branch. Each message is a role, a text and any further fields."""
    nodes, parent = {"root": {"message": None, "parent": None}}, "root"
    for number, (role, said, *more) in enumerate(messages):
        content = {"content_type": "text", "parts": [said]}
        message = {"author": {"role": role}, "create_time": 1772445600.0, "content": content}
        nodes[f"{name}{number}"] = {"parent": parent, "message": message | dict(*more)}
        parent = f"{name}{number}"
    return {"title": None, "mapping": nodes, "current_node": parent, "conversation_id": name}


def claude_ai(name, prompt, answer):
    blocks = [{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": answer}]
    messages = [
        {"uuid": f"{name}1", "sender": "human", "text": prompt, "content": [], "created_at": AT},
        {"uuid": f"{name}2", "sender": "assistant", "text": f"Hmm. {answer}", "content": blocks},
    ]
    return {"uuid": name, "name": "", "summary": "The user is a pirate.", "chat_messages": messages}
