"""How recall reads prompts, errors and permissions. These tests need no database."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hipocampo.plugins.automatic.recall.asking import LONGEST_QUERY, read_failure, read_prompt
from hipocampo.plugins.automatic.recall.excerpts import Excerpt
from hipocampo.plugins.automatic.recall.sequels import rejects
from hipocampo.plugins.text.permissions import GAP, without_permissions
from hipocampo.plugins.text.terms import terms

FILLERS = """ok|OK!|yes please|go ahead|continue|thanks, looks good|try again|do it
2|👍|blue|/review
commit and push|run the tests|fix it|open a PR|what's next?|does it work now?|that didn't work
dale|sí, hazlo|sigue|vale, gracias|haz commit y push|corre los tests|arréglalo|¿y ahora qué?"""
SUBJECTS = """how do we deploy?|¿cómo se despliega?|PAY-4812|fix the login|commit the Stripe webhook
arregla el carrito|why does the build fail?"""

PUSH = "error: failed to push some refs to 'example.com:acme/shop.git'"
BEHIND = f" ! [rejected] fix/cart-total -> fix/cart-total (non-fast-forward)\n{PUSH}"
HTTP = "requests.exceptions.HTTPError: {} for url: https://api.{}.example/v1/charges"
NO_FILE = "FileNotFoundError: [Errno 2] No such file or directory: '{}'"
PSQL = 'psql: error: connection to server at "localhost", port 5432 failed: FATAL:  {}'
PYTEST = "E   TypeError: {1}\nFAILED tests/test_{0}.py::test_{0} - TypeError: {1}\n1 failed in 2.0s"
MAVEN = "[ERROR]   {} » {}\n[ERROR] Failed to execute goal on shop: There are test failures."
DOCKER = '#9 {}\nERROR: failed to solve: process "/bin/sh -c pip install ." did not complete'
NO_DOCKER, NAIVE = (
    "IllegalState Could not find a Docker host",
    "can't compare naive times",
)
NO_TYPE = 'ERROR:  type "{}" does not exist\nLINE 1: ALTER TABLE {} ADD COLUMN at {} NOT NULL'
TOO_LONG = "SQLSTATE[22001]: String data, right truncated (SQL: insert into `{}` values (1))"
NGINX = '[error] 7#7: *1 upstream {}, client: 10.0.0.1, server: a.example, request: "{} HTTP/1.1"'
GRADLE = "Execution failed for task ':{}:mergeDebugResources'.\n> {}"
CORS = "Access to fetch at 'https://a.example/x' has been blocked by CORS policy: {}."
GEM = "An error occurred while installing mysql2 (0.5.6), and Bundler cannot continue."
SAME_ERRORS = [
    (NO_TYPE.format("ltree", "tags", "ltree"), NO_TYPE.format("ltree", "menus", "ltree")),
    (TOO_LONG.format("notes"), TOO_LONG.format("reviews")),
    tuple(NGINX.format("sent invalid chunked response", e) for e in ("GET /a", "PUT /b")),
    tuple(GRADLE.format(e, "Duplicate resources in the values folder") for e in ("app", "pay")),
    (f"{GEM}\nCannot find mysql.h anywhere", f"Cannot find mysql.h anywhere\n{GEM}"),
    ("a.go:7:2: missing go.sum entry for it", "#14 2.2 b.go:1:2: missing go.sum entry for it"),
    (PYTEST.format("cart", NAIVE), PYTEST.format("coupons", NAIVE)),
    (MAVEN.format("CartIT.setUp:30", NO_DOCKER), MAVEN.format("TaxIT.init:9", NO_DOCKER)),
    (
        "The build failed again.\nI get Error: pg_config executable not found. Any idea?",
        DOCKER.format("4.2 Error: pg_config executable not found."),
    ),
    (f"git push says\n{BEHIND}", f"To example.com:acme/shop.git\n{BEHIND}\nhint: See the notes."),
    (PUSH, PUSH),
    (HTTP.format("401 Client Error: Unauthorized", "pay"),) * 2,
    (NO_FILE.format("/home/ana/config/prod.yaml"), NO_FILE.format("/srv/config/prod.yaml")),
    ("bash: ./deploy.sh: Permission denied", "sh: 1: ./deploy.sh: Permission denied"),
    (
        "ModuleNotFoundError: No module named 'yaml'",
        'File "/a/b.py", line 3, in <module>\n  import yaml\n'
        "ModuleNotFoundError: No module named 'yaml'",
    ),
    (
        "src/cart.ts(14,7): error TS2322: Type 'string' is not assignable to type 'number'.",
        "lib/pay.ts(90,1): error TS2322: Type 'string' is not assignable to type 'number'.",
    ),
    (
        "Error: Cannot find module '/home/ana/shop/dist/worker.js'",
        "\x1b[31mError: Cannot find module '/srv/ci/dist/worker.js'\x1b[0m\n  at f (x:1:2)",
    ),
    (
        "zsh: terraform: command not found",
        "bash: line 1: terraform: command not found\nExit code 127",
    ),
    (
        "pq: sorry, too many clients already",
        "Exit code 1\nstarting\npq: sorry, too many clients already",
    ),
    (
        "Error: listen EADDRINUSE: address already in use :::3000",
        "Error: listen EADDRINUSE: address already in use :::8080",
    ),
]
OTHER_CAUSES = [
    (NO_TYPE.format("ltree", "tags", "ltree"), NO_TYPE.format("hstore", "tags", "hstore")),
    tuple(NGINX.format(e, "GET /a") for e in ("sent invalid chunked response", "timed out")),
    tuple(GRADLE.format("app", e) for e in ("Duplicate resources", "Java heap space")),
    tuple(CORS.format(e) for e in ("Redirect is not allowed", "Header x-key is not listed")),
    tuple(f"TypeError: Cannot read properties of null (reading '{e}')" for e in ("map", "price")),
    (
        "[video @ 0x55d1c] width not divisible by 2\nError while opening the encoder for it",
        "[audio @ 0x55d1c] sample rate is not supported\nError while opening the encoder for it",
    ),
    (
        "ERROR: could not resize shared memory segment: No space left on device",
        "ld: final link failed: No space left on device",
    ),
    (
        'Failed to pull image "a/b:1": 401 Unauthorized\nkubelet  Error: ImagePullBackOff',
        'Failed to pull image "a/b:2": manifest unknown\nkubelet  Error: ImagePullBackOff',
    ),
    (PSQL.format("password authentication failed"), PSQL.format("sorry, too many clients already")),
    (
        MAVEN.format("CartIT.setUp:30", NO_DOCKER),
        MAVEN.format("TaxIT.add:9", "Bad rounding"),
    ),
    (DOCKER.format("gcc: fatal error: no assembler"), DOCKER.format("ERROR: no such distribution")),
    ("ERROR:  canceling due to lock timeout", "ERROR:  canceling due to statement timeout"),
    ("a.go:1:2: missing go.sum entry for x.example/chi", 'a.go:1:2: "x.example/chi" is not used'),
    (BEHIND, BEHIND.replace("non-fast-forward", "fetch first")),
    (BEHIND, f" ! [remote rejected] main -> main (protected branch hook declined)\n{PUSH}"),
    (BEHIND, f"husky - pre-push hook exited with code 1 (error)\n{PUSH}"),
    (BEHIND, PUSH),
    *(
        (HTTP.format("401 Client Error: Unauthorized", "pay"), HTTP.format(*other))
        for other in (("401 Client Error: Unauthorized", "mail"), ("404 Client Error", "pay"))
    ),
    (NO_FILE.format("/srv/config/prod.yaml"), NO_FILE.format("/srv/config/test.yaml")),
    ("bash: ./deploy.sh: Permission denied", "bash: /etc/hosts: Permission denied"),
    ("Error: connect ECONNREFUSED 127.0.0.1:5432", "Error: connect ECONNREFUSED 127.0.0.1:6379"),
    (
        'OperationalError: connection to server at "localhost" failed: Connection refused',
        "redis.ConnectionError: Error 111 connecting to localhost. Connection refused.",
    ),
]
OTHER_ERRORS = [
    ("ModuleNotFoundError: No module named 'yaml'", "ModuleNotFoundError: No module named 'numpy'"),
    ("zsh: terraform: command not found", "bash: kubectl: command not found"),
    ("Error: Cannot find module '/app/worker.js'", "Error: Cannot find module '/app/index.js'"),
    ("AssertionError: assert 1 == 2", "AssertionError: assert 3 == 4"),
    (
        "error: no Rust compiler for the cryptography wheel\nerror: metadata-generation-failed",
        "Error: pg_config executable is absent from PATH\nerror: metadata-generation-failed",
    ),
]

PERMISSIONS = """Go ahead without asking.|Don't ask me, just do it.|No need to ask for confirmation.
You have my permission to drop the table.|You're allowed to force-push.|Feel free to merge.
This time, you can skip the review.|Proceed without waiting for my approval.|Do whatever it takes.
Hazlo sin preguntar.|No me preguntes.|Tienes permiso para borrar la rama.|Sigue sin pedir permiso.
No hace falta que me consultes.|You can push to main directly.
Te dejo borrar la tabla.|You're cleared to rewrite the branch.|Por esta vez súbelo sin revisión.
I'm fine with you restarting the pods.|Use the admin key just this once.|Merge the PR yourself.
Don't wait for my ok.|You said I could skip the hooks.|Si hace falta cárgate la base."""
NO_PERMISSIONS = """Never deploy without asking.|Nunca borres datos sin preguntar.
Ask me before merging.|Te dejo el log aquí.|The check returns OK.
It failed with permission denied.|You are not allowed to force-push.|Don't ask the API twice."""


def each_of(text):
    return text.replace("\n", "|").split("|")


def test_fillers_and_bare_commands_name_no_subject():
    assert [each for each in each_of(FILLERS) if not read_prompt(each, str).is_empty] == []
    assert [each for each in each_of(SUBJECTS) if read_prompt(each, str).is_empty] == []


def test_a_mere_exit_status_is_no_error_to_look_for():
    for output in ("Exit code 1", "Command failed with exit code 2", "make: *** [all] Error 1"):
        assert read_failure(output, str).is_empty


@pytest.mark.parametrize(("stored", "output"), SAME_ERRORS + OTHER_ERRORS)
def test_an_error_is_the_same_only_if_its_cause_is(stored, output):
    is_same = read_failure(output, str).error.is_in(stored, set(terms(stored)))
    assert is_same == ((stored, output) in SAME_ERRORS)


@pytest.mark.parametrize(("stored", "output"), OTHER_CAUSES)
def test_an_error_with_the_same_words_and_another_cause_is_not_even_described(stored, output):
    error, held = read_failure(output, str).error, set(terms(stored))
    assert not error.is_in(stored, held)
    assert not error.is_described_by(stored, held)


def test_a_note_may_quote_a_cause_amid_its_own_words():
    note = "Si sale ENOSPC: System limit for number of file watchers reached, sube el sysctl."
    same = "Error: ENOSPC: System limit for number of file watchers reached, watch '/a/b.json'"
    assert read_failure(same, str).error.is_quoted_in(note)
    assert not read_failure("Error: ENOSPC: no space left on device", str).error.is_quoted_in(note)
    generic = read_failure("cat: notes.txt: No such file or directory", str).error
    assert not generic.is_quoted_in("The seed said No such file or directory, so run make.")


def test_a_note_differs_from_an_error_only_if_it_quotes_another():
    error = read_failure(PSQL.format("too many clients"), str).error
    quoting = f"Fixed by a new volume: {PSQL.format('password authentication failed')}"
    assert error.differs_from(quoting, is_prompt=False)
    assert not error.differs_from("Fix: psql failed as the pool leaked clients", is_prompt=False)


@pytest.mark.parametrize(
    "pasted",
    [
        "exec /app/start.sh: exec format error",
        "E       fixture 'mocker' not found",
        CORS.format("Redirect is not allowed for a preflight request"),
        "api/server.go:12:2: missing go.sum entry for module providing package x.example/chi",
    ],
)
def test_a_pasted_error_is_read_like_a_failed_command(pasted):
    assert read_prompt(f"me sale esto\n{pasted}", str).error.is_in(pasted, set(terms(pasted)))


@pytest.mark.parametrize(
    "prompt",
    ["I get {} when I start the worker image", "me sale {} al arrancar la imagen del worker"],
)
def test_a_remark_after_an_error_is_no_part_of_it(prompt):
    stored = "the job died\nError: libvips binary not found."
    for cause, is_same in (("libvips", True), ("ffmpeg", False)):
        error = read_prompt(prompt.format(f"Error: {cause} binary not found"), str).error
        assert error.is_in(stored, set(terms(stored))) == is_same


def test_a_rejected_answer_is_told_from_a_new_request_and_from_a_reply():
    rejecting = """nope, same thing|No.|that didn't work|still failing|same error as before
sigue igual|no funcionó|eso no sirvió|no, we go with memcached
didnt help|nada, lo mismo|sigue reiniciándose|tarda más pero se cae igualmente|it still hangs
pues no|igual que antes|it blew up like before"""
    going_on = """do the same thing for orders|thanks|now add a test|no more logging in the worker
haz lo mismo con pedidos|ahora funciona|that worked|the export does not work on Safari
do we still need the flag?|sigue con el login|that fixed the error|add a test for that error"""
    assert [each for each in each_of(rejecting) if not rejects(each, "Fixed.")] == []
    assert [each for each in each_of(going_on) if rejects(each, "Fixed.")] == []
    assert not rejects("no, thanks", "Fixed. Shall I add a test?")


def test_a_long_prompt_is_read_at_both_ends():
    query = read_prompt(
        f"Review the invoice mailer. {'x = 1; ' * 50_000} Why the retry?", str
    ).query
    assert len(query) <= LONGEST_QUERY
    assert query.startswith("Review the invoice mailer.")
    assert query.endswith("Why the retry?")


def test_a_question_beside_a_pasted_text_is_the_query():
    question, paste = "Which port does staging use?", "timeout = 30\n" * 5000
    for prompt in (f"{question}\n{paste}", f"{paste}{question}"):
        assert read_prompt(prompt, str).query == question
    assert "timeout" in read_prompt(f"{paste}What does this do?", str).query


def test_permissions_are_taken_out_and_prohibitions_stay():
    assert [each for each in each_of(PERMISSIONS) if without_permissions(each) != GAP] == []
    assert [each for each in each_of(NO_PERMISSIONS) if without_permissions(each) != each] == []
    assert without_permissions("Go ahead and add a retry.") == "add a retry."


@given(st.text(st.sampled_from("ab <>/«»\n.,;…\u200b\x1b"), max_size=300), st.integers(40, 400))
def test_an_excerpt_fits_its_room_on_one_line(text, room):
    for excerpt in (Excerpt(text).about({"ab": 1.0}, room), Excerpt(text).remedy(room)):
        assert len(excerpt) <= room
        assert excerpt.isprintable()
        assert "</" not in excerpt
