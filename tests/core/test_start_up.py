"""What a process imports before it answers, since that is most of the time that it takes."""

import json
import subprocess
import sys

import hipocampo

INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}
# The background work, which imports much, is replaced by a report of what came before it.
REPORTING_SERVER = """
import gc, json, os, sys
import mcp.server
sdk = set(sys.modules)
from hipocampo import Kernel
from hipocampo.core.cli import entry

def report(kernel):
    print(json.dumps([sorted(set(sys.modules) - sdk), gc.isenabled()]), file=sys.stderr, flush=True)
    os._exit(0)

Kernel.start_background, entry._START_UP = report, 600
entry.run()
"""
LIBRARIES = {
    *("hipocampo", "pluggy", "stevedore", "platformdirs", "pydantic_settings", "dotenv"),
    *("anyio", "click", "mcp", "mcp_types", "pydantic", "sniffio", "opentelemetry"),  # the SDK's
}


def test_a_server_answers_before_it_imports_any_other_library(environment):
    command, pipe = [sys.executable, "-c", REPORTING_SERVER, "serve"], subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=pipe) as server:
        server.stdin.write(json.dumps(INITIALIZE).encode() + b"\n")
        server.stdin.flush()
        modules, collecting = json.loads(server.stderr.read())
    libraries = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
    assert {name for name in libraries if not name.startswith("_")} - LIBRARIES == set()
    assert not collecting


def test_the_collector_resumes_after_start_up():
    script = """
import gc, threading
from hipocampo.core.cli import entry
entry._START_UP = 0
entry._put_off_collection()
[thread.join() for thread in threading.enumerate() if thread.daemon]
print(gc.isenabled())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True"


def test_the_api_lists_the_names_that_it_loads_on_first_use():
    everything = {}
    exec("from hipocampo import *", everything)
    assert {"Kernel", "Database"} < everything.keys() - {"__builtins__"} <= set(dir(hipocampo))
    assert not hasattr(hipocampo, "import_module")
