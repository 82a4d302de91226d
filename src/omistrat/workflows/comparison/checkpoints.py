"""Finished tasks, kept on disk until their comparison is complete."""

import contextlib
import hashlib
import json
import shutil
import uuid
from pathlib import Path

from omistrat.cohort.blocks import feature_blocks
from omistrat.storage import cache_folder
from omistrat.workflows.comparison.tasks import Job, Record, Task
from omistrat.workflows.fingerprint import fingerprint, runs_own_code


class Checkpoints:
    """One file a task, in a folder named for all that the results depend on.

    The files hold labels by position and summary figures: no ids and no measurements. A task is
    not kept if it failed, perhaps only for lack of memory, or if it runs a user's own code.
    """

    def __init__(self, job: Job, *also_depends_on: object) -> None:
        cohort = job.cohort
        methods = [fingerprint(candidate.method) for candidate in job.candidates]
        described = methods, cohort.kinds, cohort.survival_columns, also_depends_on
        digest = hashlib.sha256(repr((described, cohort.clinical.to_csv())).encode())
        for frame in cohort.views.values():
            digest.update(repr((list(frame.index), list(frame.columns))).encode())
            for _, block in feature_blocks(frame):
                digest.update(block.T.data)
        self.folder = cache_folder() / "comparisons" / digest.hexdigest()[:32]
        self._own_code = [runs_own_code(candidate.method) for candidate in job.candidates]

    def load(self, task: Task) -> list[Record] | None:
        """A task's records, if it has finished before and its file is as it was written."""
        try:
            written, _, content = self._path(task).read_bytes().partition(b"\n")
        except OSError:
            return None
        return json.loads(content) if written == self._checksum(task, content) else None

    def keep(self, task: Task, records: list[Record]) -> None:
        """Store a task's records, whole or not at all."""
        if any(record["error"] or self._own_code[record["candidate"]] for record in records):
            return
        # A cache that is full or read-only costs the chance to resume, and no more.
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            part = self.folder / f"{uuid.uuid4()}.part"
            content = json.dumps(records).encode()
            part.write_bytes(self._checksum(task, content) + b"\n" + content)
            part.replace(self._path(task))

    def clear(self) -> None:
        """Forget them all."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, task: Task) -> Path:
        return self.folder / f"{task.split}-{task.candidates[0]}.task"

    def _checksum(self, task: Task, content: bytes) -> bytes:
        return hashlib.sha256(self._path(task).name.encode() + content).hexdigest().encode()
