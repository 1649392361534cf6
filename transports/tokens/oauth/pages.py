"""The consent page and its error page. They run no script, and escape all that a client wrote."""

from __future__ import annotations

import hashlib
from base64 import b64encode
from html import escape
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.responses import HTMLResponse

from hipocampo.transports.http import is_loopback
from hipocampo.transports.tokens.oauth.grants import Consent

_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
main { max-width: 30rem; margin: 8vh auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.4rem; }
dl { padding: .25rem 1rem 1rem; border: 1px solid GrayText; border-radius: 8px; }
dt, label { display: block; margin-top: .75rem; font-size: .9rem; }
dd { margin: 0; overflow: hidden; }
input { box-sizing: border-box; width: 100%; margin: .25rem 0; padding: .5rem; font: inherit; }
button { margin: 1rem .5rem 0 0; padding: .5rem 1.5rem; font: inherit; }
small { display: block; }
[role=alert] { color: light-dark(#b3261e, #ff9b92); font-weight: 600; }
"""
_STYLE_HASH = b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
# There is no form-action, since browsers apply it to each redirect that the client makes later.
_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # With no-referrer, the form would send no usable Origin.
    "Cache-Control": "no-store",
}


def consent_page(consent: Consent, action: str, problem: str = "") -> HTMLResponse:
    destination = urlsplit(consent.redirect_uri)
    advice = "Go on only if you began this yourself, and you trust that site."
    if is_loopback(destination.hostname or ""):
        advice = (
            "That is a program on this device, and any program can claim any name. "
            "Go on only if you have just asked one to connect."
        )
    body = f"""
<dl>
<dt>The client calls itself</dt>
<dd><strong><bdi id="client">{escape(consent.client_name or "(no name)")}</bdi></strong></dd>
<dt>Access will go to</dt>
<dd><strong id="destination">{escape(destination.netloc)}</strong>
<small>{escape(consent.redirect_uri)}</small></dd>
<dt>The memories are at</dt>
<dd>{escape(consent.resource)}</dd>
</dl>
<p>Nobody has checked the name, so go by where access will go. {advice}</p>
<p>The client will read all the memories in your token's namespace. It can also save, change and
delete them, unless the token is read-only. It never sees the token, and revoking the token ends
its access.</p>
<form method="post" action="{escape(action)}">
{f'<p role="alert">{escape(problem)}</p>' if problem else ""}
<label for="token">Your Hipocampo token</label>
<input id="token" name="token" type="password" autocomplete="off" required>
<small>The server's operator makes one with <code>hipocampo token create NAMESPACE</code>.</small>
<button type="submit" name="decision" value="allow">Allow</button>
<button type="submit" name="decision" value="deny" formnovalidate>Deny</button>
</form>"""
    status = HTTPStatus.BAD_REQUEST if problem else HTTPStatus.OK
    return _page("Let this client use your memories?", body, status)


def error_page(
    problem: str, way_back: str = "", status: int = HTTPStatus.BAD_REQUEST
) -> HTMLResponse:
    body = f'<p role="alert">{escape(problem)}</p><p>Nothing was shared.</p>'
    if way_back:
        site = escape(urlsplit(way_back).netloc)
        body += f'<p>If you trust it, <a href="{escape(way_back)}">return to {site}</a>.</p>'
    return _page("This client cannot sign in", body, status)


def _page(title: str, body: str, status: int) -> HTMLResponse:
    text = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Hipocampo</title>
<style>{_STYLE}</style>
<main><h1>{title}</h1>{body}</main>
</html>"""
    return HTMLResponse(text, status, _HEADERS)
