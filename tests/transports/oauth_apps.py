"""An OAuth client that takes one step at a time, so that a test can get any of them wrong."""

import hashlib
import secrets
from base64 import urlsafe_b64encode

import httpx

CALLBACK = "https://client.example/callback"


class App:
    def __init__(self, site, headers=None, **metadata):
        self.site, self.headers = site, headers or {}
        self.verifier = secrets.token_urlsafe(48)
        usual = {"redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
        self.registration = site.http.post("/register", json=usual | metadata, headers=headers)
        self.details = self.registration.json()

    def query(self, **changes):
        challenge = urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest())
        query = {
            "response_type": "code",
            "client_id": self.details["client_id"],
            "redirect_uri": self.details["redirect_uris"][0],
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
            "state": "a b&c=ñ",
        }
        return _given(query | changes)

    def open(self, **changes):
        return self.site.http.get("/authorize", params=self.query(**changes), headers=self.headers)

    def consent(self, token, decision="allow", headers=None, **changes):
        return self.site.http.post(
            "/authorize",
            params=self.query(**changes),
            data={"token": token, "decision": decision},
            headers=self.headers | (headers or {}),
        )

    def code(self, token, **changes):
        return answer(self.consent(token, **changes))["code"]

    def post(self, path, auth=None, **form):
        own = {name: self.details.get(name) for name in ("client_id", "client_secret")}
        return self.site.http.post(path, data=_given(own | form), auth=auth, headers=self.headers)

    def redeem(self, code, **changes):
        usual = {"code_verifier": self.verifier, "redirect_uri": self.details["redirect_uris"][0]}
        return self.post("/token", grant_type="authorization_code", code=code, **usual | changes)

    def refresh(self, pair, **changes):
        form = {"grant_type": "refresh_token", "refresh_token": pair["refresh_token"]}
        return self.post("/token", **form | changes)

    def sign_in(self, token):
        return self.redeem(self.code(token)).raise_for_status().json()

    def opens(self, pair):
        status = self.site.post(pair["access_token"], **self.headers).status_code
        assert status in (200, 401)
        return status == 200


def answer(reply):
    """The parameters with which the browser is sent back to the client."""
    assert reply.status_code == 303, reply.text
    return dict(httpx.URL(reply.headers["location"]).params)


def error(reply):
    assert reply.status_code in (400, 401), reply.text
    return reply.json()["error"]


def _given(values):
    return {name: value for name, value in values.items() if value is not None}
