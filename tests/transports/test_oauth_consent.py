"""Discovery, registration and consent: all that happens before a client holds a token."""

import json
from base64 import urlsafe_b64encode

import pytest
from mcp_hosts import serving
from oauth_apps import CALLBACK, App, answer, error

from hipocampo import ConfigError, Unavailable
from hipocampo.transports.http import HttpOptions
from hipocampo.transports.tokens import Tokens
from hipocampo.transports.tokens.store import OPERATOR

SERVER_METADATA = "/.well-known/oauth-authorization-server"
PUBLIC = "https://memory.example.org"


def discover(site, **headers):
    """Follow a refusal to both documents, and return the resource and the issuer."""
    path = {"http": "/mcp", "sse": "/sse"}[site.transport]
    challenge = site.http.post(path, headers=headers).headers["WWW-Authenticate"]
    origin, _, rest = challenge.split('resource_metadata="')[1][:-1].partition("/.well-known")
    replies = [
        site.http.get(at, headers=headers) for at in (f"/.well-known{rest}", SERVER_METADATA)
    ]
    assert all(reply.headers["Cache-Control"] == "no-store" for reply in replies)
    resource, server = (reply.json() for reply in replies)
    assert resource["authorization_servers"] == [server["issuer"]] == [origin]
    assert server["token_endpoint"] == f"{origin}/token"
    return resource["resource"]


def test_a_refusal_leads_to_the_servers_own_metadata(host, web):
    assert discover(web) == f"{web.url}/mcp"
    server = web.http.get(SERVER_METADATA).json()
    assert server["code_challenge_methods_supported"] == ["S256"]
    assert server["authorization_response_iss_parameter_supported"] is True
    assert "client_id_metadata_document_supported" not in server
    assert 'error="invalid_token"' in web.post("wrong").headers["WWW-Authenticate"]
    assert web.http.get("/.well-known/oauth-protected-resource").status_code == 200
    assert web.http.get("/.well-known/oauth-protected-resource/other").status_code == 404
    with serving(host, "sse") as site:
        assert discover(site) == f"{site.url}/sse"


def test_the_issuer_comes_only_from_names_that_the_operator_listed(host, token):
    forged = {"X-Forwarded-Host": "stranger.example", "Forwarded": "host=stranger.example"}
    with serving(host, allowed_hosts=["memory.example.org", "other.example.org"]) as site:
        for name in ("memory.example.org", "Memory.Example.org:443"):
            assert discover(site, Host=name, **forged) == f"{PUBLIC}/mcp"
        for name in ("stranger.example", 'localhost"', "localhost:99999", "[127.0.0.1]"):
            assert site.http.get(SERVER_METADATA, headers={"Host": name}).status_code == 421
        app = App(site, {"Host": "memory.example.org"})
        pair = app.sign_in(token)
        assert app.opens(pair)
        for app.headers in ({"Host": "other.example.org"}, {}):
            assert not app.opens(pair) and error(app.refresh(pair)) == "invalid_grant"


def test_public_url_serves_a_tunnel_that_rewrites_the_host(host, token):
    public_url = HttpOptions(public_url="https://Memory.example.org:443/").public_url
    with serving(host, public_url=public_url) as site:
        assert discover(site) == discover(site, Host="memory.example.org") == f"{PUBLIC}/mcp"
        app = App(site)
        given = answer(app.consent(token, headers={"Origin": PUBLIC}, resource=f"{PUBLIC}/mcp"))
        assert given["iss"] == PUBLIC and app.opens(app.redeem(given["code"]).json())
    for url in ("memory.example.org", "http://memory.example.org", f"{PUBLIC}/mcp"):
        with pytest.raises(ValueError, match="https address with no path"):
            HttpOptions(public_url=url)
    with (
        pytest.raises(ConfigError, match="no-auth"),
        serving(host, public_url=PUBLIC, no_auth=True),
    ):
        pass


def test_without_tokens_there_is_no_oauth(make_kernel):
    kernel = make_kernel(plugins={"tokens": False})
    kernel.start_background = lambda: None
    with serving(kernel, no_auth=True) as site:
        assert site.http.get(SERVER_METADATA).status_code == 404
        assert "resource_metadata" not in site.post("wrong").headers["WWW-Authenticate"]


def test_strangers_reach_the_database_only_with_something_shaped_like_a_token(
    host, web, token, monkeypatch, caplog
):
    def down(namespace=""):
        raise Unavailable("No answer from db.internal")

    monkeypatch.setattr(host.database, "autocommit", down)
    monkeypatch.setattr(host.database, "transact", down)
    app = App(web)
    assert app.open().status_code == 200 and app.consent("guess").status_code == 400
    assert error(app.redeem("guess")) == "invalid_grant"
    reply = app.consent(token)
    assert reply.status_code == 503 and "db.internal" not in reply.text
    assert "db.internal" in caplog.text


def test_registration_takes_only_safe_redirects_within_its_limits(web):
    unsafe = ["javascript:alert(1)", "http://client.example/", "app://back", f"{CALLBACK}#x"]
    unsafe += ["https://claude.ai@client.example/", "http://localhost.client.example/"]
    for uri in [*unsafe, f"{CALLBACK}/{'x' * 2000}"]:
        assert error(App(web, redirect_uris=[uri]).registration) == "invalid_redirect_uri"
    app = App(web, redirect_uris=[*unsafe, CALLBACK], client_name="A\u202e\0\n b" + "😀" * 500)
    assert app.details["redirect_uris"] == [CALLBACK]
    assert app.details["client_name"] == "A b" + "😀" * 97
    assert App(web, redirect_uris=[CALLBACK + "?" + "\\" * 1960]).open().status_code == 200
    assert App(web).details["client_id"] != App(web).details["client_id"]
    assert App(web, client_name="x" * 70_000).registration.status_code == 413
    for body in (b"", b"[]", b"\xff", b'{"redirect_uris": []}'):
        assert error(web.http.post("/register", content=body)) == "invalid_client_metadata"

    homemade = urlsafe_b64encode(json.dumps(["", "", "x", unsafe]).encode()).decode()
    for uri in unsafe:
        assert app.open(client_id=homemade, redirect_uri=uri).status_code == 400
    for unknown in ("", "é", "AAAA", "https://client.example/client.json", None):
        assert "not registered here" in app.open(client_id=unknown).text


def test_a_redirect_must_match_exactly_but_for_a_loopback_port(web, token):
    local = "http://127.0.0.1:4000/back"
    app = App(web, redirect_uris=[CALLBACK, local])
    wrong = [f"{CALLBACK}/", f"{CALLBACK}?x=1", f"{CALLBACK}/../x", f"{local}2", f"{local}#x", None]
    wrong += ["https://client.example:8443/callback", "http://localhost:4000/back", "<b>"]
    for uri in wrong:
        for reply in (app.open(redirect_uri=uri), app.consent(token, redirect_uri=uri)):
            assert reply.status_code == 400 and "href" not in reply.text, uri
    moved = "http://127.0.0.1:5000/back"
    assert "a program on this device" in app.open(redirect_uri=moved).text
    reply = app.consent(token, redirect_uri=moved)
    assert reply.headers["location"].startswith(f"{moved}?")
    code = answer(reply)["code"]
    for uri in (local, None):
        assert error(app.redeem(code, redirect_uri=uri)) == "invalid_request"
    assert app.opens(app.redeem(code, redirect_uri=moved).json())
    single = App(web)
    assert single.opens(single.redeem(single.code(token, redirect_uri=None)).json())


def test_a_faulty_request_gets_no_code_and_sends_nobody_to_a_strange_site(web, token):
    local, remote = App(web, redirect_uris=["http://localhost:4000/back"]), App(web)
    for fault, expected in [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "short\0"}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://stranger.example/mcp"}, "invalid_target"),
        ({"resource": f"{web.url}/api"}, "invalid_target"),
        ({"resource": "mcp"}, "invalid_target"),
    ]:
        given = answer(local.consent(token, **fault))
        assert (given["error"], given["iss"], given["state"]) == (expected, web.url, "a b&c=ñ")
        assert "code" not in given
        page = remote.open(**fault)
        assert page.status_code == 400 and f"{CALLBACK}?error={expected}" in page.text
    for resource in (web.url, f"{web.url}/mcp/", web.url.upper() + "/mcp"):
        assert remote.open(resource=resource, scope="openid anything").status_code == 200


def test_consent_needs_a_stored_token_and_the_servers_own_page(host, web, token):
    app = App(web)
    pair = app.sign_in(token)
    revoked = Tokens(host).create("gone")
    Tokens(host).revoke(revoked)
    for wrong in ("", "ñ\0", revoked, Tokens(host).create(OPERATOR), pair["access_token"]):
        reply = app.consent(wrong)
        assert reply.status_code == 400 and "unknown or revoked" in reply.text
        assert len(wrong) < 9 or wrong not in reply.text
    assert app.open(token=token, decision="allow").status_code == 200
    neighbour = web.url.replace("127.0.0.1", "localhost")
    for headers in [{"Origin": each} for each in ("https://client.example", "null", neighbour)]:
        assert app.consent(token, headers=headers).status_code == 403
    assert app.consent(token, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    denied = {"error": "access_denied", "state": "a b&c=ñ", "iss": web.url}
    assert answer(app.consent(token, "deny")) == denied
    assert answer(app.consent(f" Bearer {token}\n")).keys() == {"code", "state", "iss"}
