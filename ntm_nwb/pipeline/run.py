"""``ntm run``: work out what is left to do, do it, and sum it all up."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT
from filelock import FileLock, Timeout
from pydantic import ByteSize, Field, field_validator

from ntm_nwb.errors import NtmError
from ntm_nwb.pipeline import ledger
from ntm_nwb.pipeline.analyses import Analysis, read_pipeline
from ntm_nwb.pipeline.index import check_folder, write_index
from ntm_nwb.pipeline.inputs import Input, find_inputs
from ntm_nwb.pipeline.job import Job
from ntm_nwb.pipeline.pool import run_jobs
from ntm_nwb.recording.options import Options
from ntm_nwb.store.atomic import AnyPath
from ntm_nwb.workflows.cluster import scheduler_address

COLUMNS = ["source", "file", "analysis", "status", "reason"]
CHANGES = {"signature": "the source changed", "fingerprint": "parameters or versions changed"}


class RunOptions(Options):
    dry_run: bool = False
    """List the work, and do none."""
    jobs: int | None = Field(None, ge=1)
    """Recordings at once, memory permitting. By default one for each core."""
    memory: ByteSize | None = None
    """Budget for all of them together, as in 16GB. By default 80% of this computer's memory."""
    scheduler: str | None = None
    """Address of a dask.distributed scheduler. By default, this computer's cores."""

    @field_validator("memory")
    @classmethod
    def _has_a_unit(cls, memory: ByteSize | None) -> ByteSize | None:
        if memory is not None and memory <= 1e8:
            raise ValueError("give over 100MB, with its unit, as in 16GB")
        return memory


def run(
    pipeline: AnyPath,
    sources: AnyPath | Iterable[AnyPath],
    output: AnyPath,
    *,
    listener: Callable[[pd.DataFrame], None] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Run the analyses of a pipeline file over files, folders and dandisets, into ``output``.

    Returns a row for each source and analysis, whose ``status`` is "done", "skipped" (finished
    earlier), "failed" with its ``reason``, or in a ``dry_run`` "to do". A recording that fails
    raises nothing. ``listener`` gets the rows of each recording as it ends; their ``attrs`` say how
    many have ``ended``, of the ``recordings`` with work to do.
    """
    settings, folder = RunOptions.parse(options), Path(output).expanduser().absolute()
    analyses = read_pipeline(Path(pipeline).expanduser())
    inputs = find_inputs([sources] if isinstance(sources, str | PathLike) else sources)
    check_folder(folder)
    if settings.dry_run:
        return _plan(inputs, analyses, folder, None)[0]
    scheduler = scheduler_address(settings.scheduler)
    try:
        (folder / ".ntm").mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".ntm" / "lock").acquire(timeout=0)
    except Timeout:
        raise NtmError(f"another run is writing to {folder}.\nWait for it to end.") from None
    except OSError as error:
        raise NtmError(f"cannot write to {folder}: {error.strerror}.\nChoose another -o.") from None
    with lock:
        table, jobs = _plan(inputs, analyses, folder, scheduler)
        memory = settings.memory or int(0.8 * MEMORY_LIMIT)
        ended = run_jobs(jobs, settings.jobs or CPU_COUNT, CPU_COUNT, memory)
        for count, (job, failures) in enumerate(ended, 1):
            own = table["file"] == job.path.name
            table.loc[own & (table["status"] == "to do"), ["status", "reason"]] = "done", ""
            for name, message in failures.items():
                failed = own & ((table["analysis"] == name) | (not job.analyses))
                table.loc[failed, ["status", "reason"]] = "failed", message
            if listener:
                rows = table[own]
                rows.attrs = {"ended": count, "recordings": len(jobs)}
                listener(rows)
        write_index(table, folder)
    return table


def _plan(
    inputs: list[Input], analyses: list[Analysis], folder: Path, scheduler: str | None
) -> tuple[pd.DataFrame, list[Job]]:
    rows, jobs = [], []
    for source, path in zip(inputs, ledger.result_paths(inputs, folder), strict=True):
        entry, left = ledger.read_entry(path), []
        for analysis in (one.of(source) for one in analyses):
            made = entry.results.get(analysis.name, {}).get("mark")
            wanted = ledger.mark(source, analysis.fingerprint)
            changes = (text for key, text in CHANGES.items() if made and made[key] != wanted[key])
            reason = next(changes, "") if made else "new"
            status = "to do" if reason else "skipped"
            rows.append((source.identity, path.name, analysis.name, status, reason))
            left += [analysis] * bool(reason)
        if left or not entry.reported:
            jobs.append(Job(source, path, left, scheduler))
    return pd.DataFrame(rows, columns=COLUMNS), jobs
