"""A remote file as a file object for h5py, which fetches little more than is read.

General readers guess what comes next and so run far into the raw data beside a column.
Here the reader says what comes next.
"""

import io
from collections import OrderedDict
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from threading import Lock
from typing import Any

from ntm_nwb.errors import NtmError
from ntm_nwb.sources import http

PAGE = 4096
AROUND_METADATA = 8 * PAGE  # small reads are HDF5's bookkeeping, which lies in clusters
LONGEST_REQUEST = 4096 * PAGE  # also the most that a dropped connection wastes
MOST_PAGES = 32_768  # 134 MB for each file
EXPIRED = (400, 401, 403, 410)


class Pages:
    """What a process knows of one remote file: where it lies, its size and its recent pages."""

    def __init__(self, address: http.Address) -> None:
        self.address = self.resolved = address
        self.size = 0
        self.pages: OrderedDict[int, bytes] = OrderedDict()
        self.expected: dict[int, int] = {}  # page: where the run of pages that it is in stops
        self.lock = Lock()
        self._load(0, AROUND_METADATA // PAGE)

    def read(self, start: int, stop: int) -> bytes:
        """At most ``LONGEST_REQUEST`` bytes, all within the file."""
        needed = range(start // PAGE, -(-stop // PAGE))
        with self.lock:
            if any(page not in self.pages for page in needed):
                ahead = needed.start + AROUND_METADATA // PAGE if stop - start < PAGE else 0
                ahead = self.expected.get(needed[-1], ahead)
                ahead = min(ahead, needed.start + LONGEST_REQUEST // PAGE, -(-self.size // PAGE))
                wanted = range(needed.start, max(needed.stop, ahead))
                for held, run in groupby(wanted, self.pages.__contains__):
                    if not held and (missing := list(run))[0] in needed:
                        self._load(missing[0], missing[-1] + 1)
            for page in needed:
                self.pages.move_to_end(page)
            whole = b"".join(self.pages[page] for page in needed)
            while len(self.pages) > MOST_PAGES:
                self.pages.popitem(last=False)
        return whole[start % PAGE :][: stop - start]

    def _load(self, first: int, last: int) -> None:
        span = first * PAGE, last * PAGE
        reply = http.get(self.resolved, span)
        if reply.status in EXPIRED and self.resolved != self.address:
            reply = http.get(self.address, span)
        size = reply.content_range.rpartition("/")[2]
        if reply.status >= 300:
            raise http.refusal(self.address, reply.status)
        if reply.status != 206 or not size.isdecimal():
            raise http.Unreachable(
                f"the server of {self.address} does not send parts of files (range requests).\n"
                "Download the file, and give its path."
            )
        self.resolved, self.size = reply.address, self.size or int(size)
        if int(size) != self.size or len(reply.content) != min(span[1], self.size) - span[0]:
            raise http.Unreachable(
                f"{self.address} changed while it was read.\nRun the command again."
            )
        for offset in range(0, len(reply.content), PAGE):
            self.pages[first + offset // PAGE] = reply.content[offset : offset + PAGE]


_pages = lru_cache(maxsize=8)(Pages)


class Stream(io.RawIOBase):
    """Cheap to make: all streams of one address share its pages."""

    def __init__(self, address: http.Address) -> None:
        self.file, self.position = _pages(address), 0
        self.failure: NtmError | None = None

    def expect(self, spans: Iterable[tuple[int, int]]) -> None:
        """Say which bytes [start, stop) will be read."""
        pages = {page for start, stop in spans for page in range(start // PAGE, -(-stop // PAGE))}
        stops: dict[int, int] = {}
        for page in sorted(pages, reverse=True):
            # A node of the chunk index may lie between two chunks.
            stops[page] = stops.get(page + 1) or stops.get(page + 2) or page + 1
        self.file.expected |= stops

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.file.size)[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        view, first = memoryview(buffer).cast("B"), self.position
        last = max(first, min(first + len(view), self.file.size))
        for start in range(first, last, LONGEST_REQUEST):
            stop = min(start + LONGEST_REQUEST, last)
            if self.failure:
                raise self.failure
            try:
                view[start - first : stop - first] = self.file.read(start, stop)
            except NtmError as error:
                self.failure = error
                raise
        self.position = last
        return last - first

    def __exit__(self, *details: Any) -> None:
        # On its way out through HDF5, a failure of the network can pass for a missing object.
        if self.failure:
            raise self.failure from None
