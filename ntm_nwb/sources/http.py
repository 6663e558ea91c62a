"""GET with retries. Keys, passwords and signed addresses reach no message, traceback or log."""

import logging
import os
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, Self
from urllib.parse import quote, unquote, urlsplit
from uuid import uuid4

from ntm_nwb.errors import NtmError

RETRIES = 5
BACKOFF = 0.25  # seconds; doubles with each retry
TIMEOUT = (15, 60)  # seconds to connect, and between bytes
_fetching = ContextVar("fetching", default=False)


class Unreachable(NtmError):
    """The network or the server failed, which says nothing about the file."""


@dataclass(frozen=True, repr=False)
class Address:
    """A URL that prints without its password and query."""

    url: str
    api: str = ""  # the DANDI API, whose host alone is sent the key
    # Names this opening's cache in every process, so that a later opening starts afresh.
    opening: str = field(default_factory=lambda: uuid4().hex)

    def __repr__(self) -> str:
        return public(self.url)

    @property
    def name(self) -> str:
        return unquote(public(self.url).rstrip("/").rpartition("/")[2])

    def __truediv__(self, key: str) -> Self:
        parts = urlsplit(self.url)
        path = f"{parts.path.rstrip('/')}/{quote(key)}"
        return replace(self, url=parts._replace(path=path).geturl())


class Reply(NamedTuple):
    status: int
    content: bytes
    content_range: str
    address: Address  # after redirects


def public(url: str) -> str:
    """An address without user, password, query and fragment."""
    scheme, _, rest = url.partition("://")
    host, slash, path = rest.partition("?")[0].partition("#")[0].partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def get(address: Address, span: tuple[int, int] | None = None) -> Reply:
    """The whole body, or the bytes [start, stop). The caller judges the status."""
    headers = (
        {"Range": f"bytes={span[0]}-{span[1] - 1}", "Accept-Encoding": "identity"} if span else {}
    )
    token = _fetching.set(True)
    try:
        for _ in range(RETRIES + 1):
            answered = False
            try:
                with _session(os.getpid(), RETRIES, BACKOFF).get(
                    address.url, headers=headers, auth=_key(address), timeout=TIMEOUT, stream=True
                ) as reply:
                    answered, status = True, reply.status_code
                    # A server that ignores the range would send the whole file.
                    content = b"" if span and status == 200 else reply.content
                    found = replace(address, url=reply.url)
                    return Reply(status, content, reply.headers.get("Content-Range", ""), found)
            except (OSError, ValueError) as error:
                cause = type(error).__name__  # its text holds the address
                if not answered:  # urllib3 retries up to the headers; the body is left to us
                    break
    finally:
        _fetching.reset(token)
    raise Unreachable(
        f"the connection to {address} failed ({cause}).\n"
        "Check the address and the network, and try again."
    )


def refusal(what: object, status: int) -> Unreachable:
    """The message for a status that is no success."""
    if status in (401, 403):
        remedy = "For embargoed DANDI data set DANDI_API_KEY; renew a signed address."
        return Unreachable(f"access to {what} is denied (HTTP {status}).\n{remedy}")
    if status == 404:
        return Unreachable(f"{what} does not exist (HTTP 404).\nCheck the address.")
    remedy = "Try again later." if status == 429 or status >= 500 else "Check the address."
    return Unreachable(f"the server of {what} answers HTTP {status}.\n{remedy}")


def _key(address: Address) -> Any:
    """Adds the key for the API's host. requests takes it off on a redirect to another."""
    key = os.environ.get("DANDI_API_KEY", "").strip()
    if not key or urlsplit(address.url)[:2] != urlsplit(address.api)[:2]:
        return None

    def sign(request: Any) -> Any:
        request.headers["Authorization"] = f"token {key}"
        return request

    return sign


@cache
def _session(process: int, retries: int, backoff: float) -> Any:
    """One for each process, since a forked worker must not share its parent's sockets."""
    import requests
    from urllib3.util import Retry

    # urllib3 logs each address in full, and warns of a retry even where logging is not set up.
    for part in ("connection", "connectionpool", "poolmanager", "response", "util.retry"):
        logging.getLogger(f"urllib3.{part}").addFilter(lambda _: not _fetching.get())
    retry = Retry(
        retries,
        connect=2,
        backoff_factor=backoff,
        status_forcelist=(429, 500, 502, 503, 504),
        raise_on_status=False,
    )
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
    return session
