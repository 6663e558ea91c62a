"""What a run leaves beside its results: two tables, and a page that compares the recordings."""

from pathlib import Path
from urllib.parse import quote

import pandas as pd

from ntm_nwb import report, store
from ntm_nwb.errors import NtmError
from ntm_nwb.pipeline import findings, ledger
from ntm_nwb.report.recordings import Compared, render_recordings
from ntm_nwb.report.spreadsheet import as_csv

PAGE, FINDINGS, RECORDINGS = "index.html", "findings.csv", "recordings.csv"
WHOSE = ["source", "file", "analysis"]


def check_folder(folder: Path) -> None:
    """A run replaces the files of an earlier run, and nobody else's."""
    for path in (folder / name for name in (PAGE, FINDINGS, RECORDINGS)):
        if not path.is_file():
            continue
        with path.open("rb") as file:
            ours = report.is_report(path) or ",".join(WHOSE).encode() in file.read(40)
        if not ours:
            raise NtmError(f"{path} exists, and no run wrote it.\nMove it, or choose another -o.")


def write_index(table: pd.DataFrame, folder: Path) -> None:
    """``table`` has the status of each source and analysis."""
    found, summaries, compared = [], [], []
    for name, own in table.groupby("file", sort=False):
        results = ledger.read_entry(folder / name).results
        stem, page = name.removesuffix(ledger.SUFFIX), Path(name).with_suffix(".html")
        for row in own.itertuples():
            # What an earlier run left under this name is not what this one failed to make.
            result = {} if row.status == "failed" else results[row.analysis]
            summary, whose = result.get("summary", {}), (row.source, name, row.analysis)
            found += [(*whose, *finding) for finding in result.get("findings", ())]
            summaries.append(summary)
            link = quote(str(page)) if (folder / page).is_file() and result else ""
            compared.append(Compared(stem, row.source, link, row.analysis, summary, row.reason))
    listed = pd.DataFrame(found, columns=WHOSE + findings.COLUMNS)
    store.write_text(folder / FINDINGS, as_csv(listed))
    figures = pd.DataFrame(summaries).convert_dtypes()  # counts stay whole beside blanks
    store.write_text(folder / RECORDINGS, as_csv(table.join(figures)))
    store.write_text(folder / PAGE, render_recordings(compared, [FINDINGS, RECORDINGS]))
