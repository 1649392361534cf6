"""What a grant opens, how it is renewed, and every way in which it ends."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from click.testing import CliRunner
from mcp_hosts import serving
from oauth_apps import App, error

from hipocampo import no_progress
from hipocampo.plugins.database.backup.dump import back_up_kernel
from hipocampo.plugins.database.backup.restore import restore
from hipocampo.transports.tokens import Tokens
from hipocampo.transports.tokens.oauth import grants


@pytest.fixture
def app(web):
    return App(web, client_name="Notes")


@pytest.fixture
def wait(memories):
    """Moves the grants' times back, as if this much time had passed."""

    def wait(**time):
        # Citus refuses arithmetic that depends on the session's zone.
        earlier = ", ".join(
            f"{name}_at = timezone('UTC', timezone('UTC', {name}_at) - %(time)s)"
            for name in ("access_expires", "former_access_expires", "created", "renewed", "expires")
        )
        memories.sql.run(
            f"UPDATE hipocampo.grants SET {earlier} WHERE namespace = %(namespace)s",
            time=timedelta(**time),
        )

    return wait


def run(kernel, name, *arguments):
    command = kernel.registry.get("commands", f"token {name}")
    return CliRunner().invoke(command, arguments, catch_exceptions=False).stdout


def rows(memories):
    query = "SELECT g::text FROM hipocampo.grants g WHERE namespace = %(namespace)s"
    return memories.sql.column(query)


def test_a_grant_has_its_tokens_namespace_and_rights_over_mcp_alone(app, web, tokens, memories):
    writer = app.sign_in(tokens.create(memories.namespace))
    reader = app.sign_in(tokens.create(memories.namespace, read_only=True))
    stranger = app.sign_in(tokens.create("𠀀" * 100))  # No namespace makes a longer token.
    web.call(writer["access_token"], "save_hipocampo", content="through the grant")
    assert memories.get(1).content == "through the grant"
    assert "through the grant" in web.call(reader["access_token"], "get_hipocampo", id=1)[0]
    assert "read-only" in web.call(reader["access_token"], "delete_hipocampo", id=1)[0]
    renewed = app.refresh(stranger).json()
    assert "No memory" in web.call(renewed["access_token"], "get_hipocampo", id=1)[0]
    assert web.post(writer["access_token"], {"id": 1}, "/api/erase_memory").status_code == 403
    assert web.post(writer["refresh_token"]).status_code == 401
    assert web.post(app.code(tokens.create(memories.namespace))).status_code == 401
    assert error(app.refresh({"refresh_token": writer["access_token"]})) == "invalid_grant"


def test_a_code_serves_its_own_client_once_and_briefly(app, web, token, wait):
    code = app.code(token)
    assert error(app.redeem(code, code_verifier="x" * 50)) == "invalid_grant"
    assert error(app.redeem(code, code_verifier=None)) == "invalid_request"
    assert error(App(web).redeem(code, code_verifier=app.verifier)) == "invalid_grant"
    assert error(app.redeem(code, resource="https://stranger.example/mcp")) == "invalid_target"
    assert error(app.redeem(code[:-43] + "A" * 43)) == "invalid_grant"
    pair = app.redeem(code, resource=f"{web.url}/mcp").json()
    assert app.opens(pair)
    assert error(app.redeem(code)) == "invalid_grant"
    assert not app.opens(pair) and error(app.refresh(pair)) == "invalid_grant"
    late = app.code(token)
    wait(minutes=5)
    assert error(app.redeem(late)) == "invalid_grant"


def test_tokens_expire_and_refreshing_keeps_a_grant_alive(app, web, token, wait, memories):
    first = app.sign_in(token)
    assert first["expires_in"] == 3600
    wait(minutes=59)
    assert error(App(web).refresh(first)) == "invalid_grant"
    assert error(app.refresh(first, resource="https://stranger.example")) == "invalid_target"
    second = app.refresh(first, scope="openid").json()
    assert app.opens(first) and app.opens(second)
    wait(minutes=1)
    assert not app.opens(first) and app.opens(second)
    wait(days=89)
    assert not app.opens(second)
    third = app.refresh(second).json()
    assert app.opens(third)
    wait(days=90)
    assert error(app.refresh(third)) == "invalid_grant"
    app.sign_in(token)
    assert len(rows(memories)) == 1


@pytest.mark.parametrize(("rotations", "seconds"), [(1, 30), (2, 0), (5, 0)])
def test_a_spent_refresh_token_ends_the_grant(app, token, wait, rotations, seconds):
    spent = latest = app.sign_in(token)
    other = app.sign_in(token)
    for _ in range(rotations):
        latest = app.refresh(latest).json()
    wait(seconds=seconds)
    assert app.opens(latest)
    assert error(app.refresh(spent)) == "invalid_grant"
    assert not app.opens(latest) and error(app.refresh(latest)) == "invalid_grant"
    assert app.opens(other)


def test_servers_share_each_step_and_only_one_wins_a_race(
    app, web, tokens, token, make_kernel, monkeypatch
):
    monkeypatch.setattr(grants, "RACE", timedelta(hours=1))
    kernel = make_kernel()
    kernel.start_background = lambda: None
    with serving(kernel) as second, ThreadPoolExecutor() as pool:
        twin = App(second)
        twin.details, twin.verifier = app.details, app.verifier
        pair = app.redeem(twin.code(token)).json()
        for _ in range(3):
            replies = list(pool.map(App.refresh, [app, twin] * 2, [pair] * 4))
            [pair] = [reply.json() for reply in replies if reply.is_success]
            assert app.opens(pair) and twin.opens(pair)
        codes = pool.map(App.redeem, [app, twin] * 2, [app.code(token)] * 4)
        assert sum(reply.is_success for reply in codes) == 1

        waiting = app.code(token)
        tokens.revoke(token)
        for each in (app, twin):
            assert not each.opens(pair)
            assert error(each.refresh(pair)) == error(each.redeem(waiting)) == "invalid_grant"


@pytest.mark.parametrize("method", ["client_secret_post", "client_secret_basic", None])
def test_a_client_with_a_secret_must_show_it(web, token, method):
    app = App(web, token_endpoint_auth_method=method)
    code, own = app.code(token), (app.details["client_id"], app.details["client_secret"])
    for secret in (None, "ñ"):
        assert error(app.redeem(code, client_secret=secret)) == "invalid_client"
    assert error(app.redeem(code, client_secret=None, auth=(own[0], "x"))) == "invalid_client"
    pair = app.redeem(code, client_id=None, client_secret=None, auth=own).json()
    assert app.opens(app.refresh(pair).json())


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
def test_a_client_revokes_its_own_grant_and_no_other(app, web, token, kind):
    pair = app.sign_in(token)
    assert App(web).post("/revoke", token=pair[kind]).status_code == 200
    assert app.post("/revoke", token=token).status_code == 200
    assert app.opens(pair)
    assert app.post("/revoke", token=pair[kind]).status_code == 200
    assert not app.opens(pair) and error(app.refresh(pair)) == "invalid_grant"
    assert web.post(token).status_code == 200


def test_the_operator_lists_and_ends_grants(app, host, web, token, memories):
    first, second, third = (app.sign_in(token) for _ in range(3))
    line = run(host, "grants", memories.namespace).splitlines()[0]
    parent = run(host, "list", memories.namespace).split()[0]
    assert f"token {parent}" in line and line.endswith("client.example  Notes")
    assert "Revoked the grant" in run(host, "revoke", line.split()[0])
    run(host, "revoke", second["refresh_token"])
    assert [app.opens(each) for each in (first, second, third)] == [False, False, True]
    [left] = json.loads(run(host, "grants", memories.namespace, "--json"))["grants"]
    assert (left["token"], left["resource"]) == (parent, f"{web.url}/mcp")
    run(host, "revoke", parent)
    assert run(host, "grants", memories.namespace) == "There are no grants.\n"
    assert rows(memories) == []


def test_too_many_grants_end_only_that_tokens_least_used(app, tokens, token, memories, monkeypatch):
    monkeypatch.setattr(grants, "MAX_GRANTS", 2)
    neighbour = app.sign_in(tokens.create(memories.namespace))
    busy, idle = app.sign_in(token), app.sign_in(token)
    busy, new = app.refresh(busy).json(), app.sign_in(token)
    assert [app.opens(each) for each in (neighbour, busy, idle, new)] == [True, True, False, True]


def test_a_token_consents_only_so_often_in_a_day(app, tokens, token, memories, monkeypatch, wait):
    monkeypatch.setattr(grants, "MAX_CONSENTS_A_DAY", 2)
    kept = app.sign_in(token)
    app.post("/revoke", token=app.sign_in(token)["access_token"])
    assert "2 sign-ins in 24 hours" in app.consent(token).text
    assert app.opens(kept) and app.opens(app.sign_in(tokens.create(memories.namespace)))
    wait(hours=24)
    assert app.opens(app.sign_in(token))


def test_a_refresh_that_overlaps_a_revocation_revives_nothing(app, host, token):
    pair, store = app.sign_in(token), grants.Grants(host)
    found = store.find("refresh", pair["refresh_token"])
    store.end(found.namespace, found.id)
    assert store.renew(pair["refresh_token"]) is None and not app.opens(pair)


def test_no_secret_is_stored_or_logged(web, token, memories, caplog):
    caplog.set_level(logging.DEBUG, "hipocampo")
    app = App(web, token_endpoint_auth_method="client_secret_post")
    code = app.code(token)
    pair = app.redeem(code).json()
    issued = [token, code, pair["access_token"], pair["refresh_token"]]
    note = memories.save("memoria_vectorial", " and ".join(issued)).memory.content
    [row] = rows(memories)
    app.redeem(code)
    logged = str([vars(each) for each in caplog.records if not each.name.startswith("http")])
    assert "POST /token 200" in logged and "was ended" in logged
    for secret in [*(each[-43:] for each in issued), app.verifier, app.details["client_secret"]]:
        assert secret not in row + logged + note and secret.encode().hex() not in row


def test_a_restore_revives_no_ended_grant(make_kernel, new_database, tmp_path):
    kernel = make_kernel(database_url=new_database(), plugins={"local": False})
    kernel.start_background = lambda: None
    token, doomed = Tokens(kernel).create("ana"), Tokens(kernel).create("bob")
    with serving(kernel) as site:
        app = App(site)
        kept, rotated, by_client, by_operator, by_replay = (app.sign_in(token) for _ in range(5))
        by_parent = app.sign_in(doomed)
        back_up_kernel(kernel, tmp_path / "backup.zip", no_progress)
        Tokens(kernel).revoke(doomed)
        run(kernel, "revoke", by_operator["access_token"])
        app.refresh(app.refresh(by_replay).json())
        app.refresh(by_replay)
        app.post("/revoke", token=by_client["refresh_token"])
        successor = app.refresh(rotated).json()
        # Only the home's copy of the tombstones is left, as when the database was lost.
        kernel.database.autocommit().run("DELETE FROM hipocampo.tombstones")
        restore(kernel, tmp_path / "backup.zip", lambda manifest: None, safety_backup=False)
        for ended in (by_client, by_operator, by_replay, by_parent):
            assert not app.opens(ended) and error(app.refresh(ended)) == "invalid_grant"
        assert app.opens(kept)
        assert error(app.refresh(successor)) == error(app.refresh(rotated)) == "invalid_grant"
