"""The work on one recording. It runs in a process of its own, whose death stops no other."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import dask

from ntm_nwb import report, sources, store
from ntm_nwb.errors import NtmError
from ntm_nwb.pipeline import ledger
from ntm_nwb.pipeline.analyses import VERBS, Analysis
from ntm_nwb.pipeline.inputs import Input
from ntm_nwb.recording.recording import Recording
from ntm_nwb.sources.opening import Opening
from ntm_nwb.workflows.memory import PROCESS, foreseen


@dataclass(frozen=True)
class Job:
    source: Input
    path: Path
    analyses: list[Analysis]  # those that are not finished
    scheduler: str | None = None

    def memory(self) -> int:
        """About how many bytes it will need, from what opening the source tells."""
        needs = [0.0]
        for analysis in self.analyses:
            model = VERBS[analysis.verb].options
            own = {
                key: value for key, value in analysis.options.items() if key in model.model_fields
            }
            with suppress(Exception):  # ``work`` will meet it again, and report it
                settings = model.parse(own)
                recording = self._open(analysis, {}).select(settings.where)
                size = replace(foreseen(recording, settings), threads=1)
                if self.scheduler:  # the recording is the workers', and only the result comes here
                    size = replace(size, spikes=0, windows=0)
                needs.append(settings.memory(size))
        return int(PROCESS + max(needs))

    def work(self, threads: int) -> dict[str, str]:
        """Run, save and report. Gives a message for each analysis that failed."""
        failures, opened = {}, {}  # type: dict[str, str], dict[str, Recording]
        with dask.config.set(num_workers=threads):
            for analysis in self.analyses:
                try:
                    self._analyse(analysis, self._open(analysis, opened))
                except Exception as error:  # a stranger's file or plugin can raise anything
                    failures[analysis.name] = explain(error)
        if self.path.exists():
            report.write_file_report(self.path, self.path.with_suffix(".html"))
            ledger.write_entry(self.path)
        return failures

    def _open(self, analysis: Analysis, opened: dict[str, Recording]) -> Recording:
        """Analyses that open the source alike share one reading of its spikes."""
        how = {key: value for key, value in analysis.options.items() if key in Opening.model_fields}
        if (key := repr(sorted(how.items()))) not in opened:
            opened.clear()
            opened[key] = sources.open(self.source.source, **how)
        return opened[key]

    def _analyse(self, analysis: Analysis, recording: Recording) -> None:
        held = ledger.read_entry(self.path).results
        if analysis.name in held and not held[analysis.name]["mark"]:
            raise NtmError(
                f'{self.path.name} has a result "{analysis.name}" that no pipeline made.\n'
                "Give the analysis another name."
            )
        options: dict[str, Any] = {
            key: value for key, value in analysis.options.items() if key not in Opening.model_fields
        }
        result = VERBS[analysis.verb].analyse(recording, scheduler=self.scheduler, **options)
        result.attrs[ledger.MARK] = json.dumps(ledger.mark(self.source, analysis.fingerprint))
        # Results of a source that has since changed may be of another session.
        states = {one["mark"].get("signature") for one in held.values()}
        if held and not states & {None, self.source.signature}:
            self.path.unlink()
        store.save(result, self.path, analysis.name, overwrite=True)


def explain(error: BaseException) -> str:
    return str(error) if isinstance(error, NtmError) else f"{type(error).__name__}: {error}"
