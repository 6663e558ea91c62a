"""A local stand-in for the DANDI archive: an API host, and a storage host that counts bytes."""

import gc
import json
import re
from collections import deque
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

DANDISET, PUBLISHED = "000409", "0.240101.1200"
SIGNATURE = "s1gnature"


class Archive:
    """Serves ``files``, {path in the dandiset: local file or Zarr folder}."""

    def __init__(self, files):
        self.files = dict(sorted(files.items()))
        self.published, self.key, self.page_size, self.ranges = PUBLISHED, None, 2, True
        self.epoch = 0  # raising it expires every signed address
        self.faults = {"api": deque(), "store": deque()}  # a status, "drop", "cut" or None
        self.requests, self.sent = [], 0  # (host, path, Authorization), and bytes of files
        self.api = self.store = None

    def answer_api(self, path, query, headers):
        if self.key and headers.get("Authorization") != f"token {self.key}":
            return 401, {}, {}
        rows = [self.row(number, name) for number, name in enumerate(self.files)]
        if path == f"/api/dandisets/{DANDISET}/":
            latest = self.published and {"version": self.published}
            about = {"most_recent_published_version": latest, "draft_version": {"version": "draft"}}
            return 200, {}, about
        listed = re.fullmatch(f"/api/dandisets/{DANDISET}/versions/(.*)/assets/", path)
        if listed and listed[1] in ("draft", self.published):
            return 200, {}, self.page(rows, path, query)
        for row in rows:
            if path == f"/api/assets/{row['asset_id']}/":
                return 200, {}, row["metadata"]
            if path == f"/api/assets/{row['asset_id']}/download/":
                signed = f"{self.store}/signed/{row['path']}?sig={SIGNATURE}{self.epoch}"
                return (400, {}, {}) if row["zarr"] else (302, {"Location": signed}, {})
        return 404, {}, {}

    def row(self, number, name):
        asset, zarr = f"0000-{number:04}", self.files[name].is_dir()
        urls = [f"{self.api}/assets/{asset}/download/", f"{self.store}/open/{name}" + "/" * zarr]
        return {
            "asset_id": asset,
            "path": name,
            "size": self.files[name].stat().st_size,
            "blob": None if zarr else asset,
            "zarr": asset if zarr else None,
            "metadata": {"path": name, "contentUrl": urls, "digest": {"dandi:sha2-256": "ab12"}},
        }

    def page(self, rows, path, query):
        rows = [
            row for row in rows if row["path"].lower().startswith(query.get("path", "").lower())
        ]
        page, size = int(query.get("page", 1)), self.page_size
        for row in rows if query.get("metadata") != "true" else ():
            del row["metadata"]
        following = f"{self.api.removesuffix('/api')}{path}?{urlencode(query | {'page': page + 1})}"
        return {
            "count": len(rows) if page == 1 else None,
            "next": following if page * size < len(rows) else None,
            "results": rows[(page - 1) * size : page * size],
        }

    def answer_store(self, path, query, headers):
        _, access, key = path.split("/", 2)
        if access == "signed" and query.get("sig") != f"{SIGNATURE}{self.epoch}":
            return 403, {}, b""
        name = next((name for name in self.files if f"{key}/".startswith(f"{name}/")), None)
        if name is None or not (file := self.files[name] / key[len(name) + 1 :]).is_file():
            return 404, {}, b""
        size, span = file.stat().st_size, re.fullmatch(r"bytes=(\d+)-(\d+)", headers["Range"] or "")
        if not span or not self.ranges:
            return 200, {}, file.read_bytes()
        first, last = int(span[1]), min(int(span[2]), size - 1)
        with file.open("rb") as opened:
            opened.seek(first)
            body = opened.read(last + 1 - first)
        return 206, {"Content-Range": f"bytes {first}-{last}/{size}"}, body


class Handler(BaseHTTPRequestHandler):
    """Like a signed address, it refuses HEAD."""

    def do_GET(self):
        archive, host, url = self.server.archive, self.server.host, urlsplit(self.path)
        archive.requests.append((host, url.path, self.headers["Authorization"]))
        fault = archive.faults[host].popleft() if archive.faults[host] else None
        if fault == "drop":
            return
        answer = archive.answer_api if host == "api" else archive.answer_store
        status, headers, body = answer(unquote(url.path), dict(parse_qsl(url.query)), self.headers)
        if isinstance(fault, int):
            status, headers, body = fault, {"Retry-After": "1"} if fault == 429 else {}, b""
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        archive.sent += len(body) * (host == "store")
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serve(files):
    archive, servers = Archive(files), []
    for host, base in (("api", "/api"), ("store", "")):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.handle_error = lambda request, client: None  # clients hang up on purpose
        server.archive, server.host = archive, host
        setattr(archive, host, f"http://127.0.0.1:{server.server_port}{base}")
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
    # Collecting an h5py object in a server thread would wait for the lock that the client holds.
    gc.disable()
    try:
        yield archive
    finally:
        gc.enable()
        for server in servers:
            server.shutdown()
            server.server_close()
