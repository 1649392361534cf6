"""A model on loopback that follows a script, in the APIs of Anthropic, OpenAI and Google."""

import json
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREAMBLE = "I will run that now."


class StandIn(ThreadingHTTPServer):
    """Runs the script's command, if it has one, and then gives its answer."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script("")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def script(self, answer, command=None, seconds=0):
        self.answer, self.command, self.seconds, self.requests = answer, command, seconds, []

    def next_step(self, request):
        """The text to say and the command to run. A request with no tools is a client's chore."""
        if '"tools"' not in (body := json.dumps(request)) or request.get("tools") == []:
            return "A chore is done.", None
        self.requests.append(body)
        command, self.command = self.command, None
        if command:
            time.sleep(self.seconds)
        return (PREAMBLE, command) if command else (self.answer, None)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        speakers = {"/messages": anthropic, "/responses": openai, "streamGenerateContent": google}
        speaker = next((each for end, each in speakers.items() if path.endswith(end)), None)
        if not speaker:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in speaker(*self.server.next_step(request)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def anthropic(text, command):
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": "stand-in"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    if command:
        call = {"type": "tool_use", "id": new_id("toolu"), "name": "Bash", "input": {}}
        arguments = json.dumps({"command": command})
        blocks.append((call, {"type": "input_json_delta", "partial_json": arguments}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if command else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def openai(text, command):
    response = {"id": new_id("resp")}
    yield {"type": "response.created", "response": response}
    message = {"type": "message", "role": "assistant", "id": new_id("msg")}
    message["phase"] = "commentary" if command else "final_answer"
    items = [message | {"content": [{"type": "output_text", "text": text}]}]
    if command:
        call = {"type": "function_call", "call_id": new_id("call"), "name": "exec_command"}
        items.append(call | {"arguments": json.dumps({"cmd": command})})
    for item in items:
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def google(text, command):
    parts = [{"text": text}]
    if command:
        parts.append({"functionCall": {"name": "run_shell_command", "args": {"command": command}}})
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "totalTokenCount": 20},
    }
