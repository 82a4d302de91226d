"""Embeddings of protein sequences, computed once and kept."""

import hashlib
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.errors import InputError, check_choice
from omistrat.prepare.proteins.language_model import LanguageModel
from omistrat.progress import stage
from omistrat.storage import cache_folder

DEFAULT_MODELS = {"mean": "facebook/esm2_t6_8M_UR50D", "first": "nferruz/ProtGPT2"}
_RESIDUES_BETWEEN_SAVES = 50_000


def embed_proteins(
    sequences: Mapping[str, str],
    model: str | Path | None = None,
    *,
    pooling: str = "mean",
    precision: str = "auto",
    device: str | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """A row of last-layer states for each named sequence.

    Results are cached by model and sequence as they come, so an interrupted call resumes, and one
    that finds everything in the cache needs no torch.

    Parameters
    ----------
    sequences
        Amino acids in one-letter code, by the protein's name.
    model
        A Hugging Face name, or a folder. By default ESM-2 (8M) for mean, and ProtGPT2 for first.
    pooling
        "mean" over all residues, in windows of the model's context; or the "first" token's state.
    precision
        "float32", or "auto": bfloat16 on hardware that multiplies it natively.
    device
        As torch names it. By default a GPU when there is one.
    jobs
        Threads on a processor. By default torch's own choice.

    Examples
    --------
    >>> embed_proteins({"INS": "MALWMRLLPLLALLALWGPDPAAA"}).shape  # doctest: +SKIP
    (1, 320)
    """
    check_choice("pooling", pooling, DEFAULT_MODELS)
    check_choice("precision", precision, ("auto", "float32"))
    if not sequences or not all(sequences.values()):
        raise InputError("Give at least one protein, and a sequence for each.")
    name = str(model or DEFAULT_MODELS[pooling])
    digests = {sequence: _digest(sequence) for sequence in sequences.values()}
    with closing(_open_cache(name, precision)) as cache:
        rows = cache.execute("SELECT sequence, state FROM states WHERE pooling = ?", [pooling])
        wanted = set(digests.values())
        states = {key: np.frombuffer(state, "<f4") for key, state in rows if key in wanted}
        lacking = [sequence for sequence, key in digests.items() if key not in states]
        if lacking:
            language_model = LanguageModel(name, precision=precision, device=device, jobs=jobs)
            with stage("Embedding proteins", sum(map(len, lacking))) as advance:
                for group in _groups(lacking):
                    keys = [digests[sequence] for sequence in group]
                    pooled = language_model.embed(group, first_only=pooling == "first")
                    _save(cache, keys, pooled)
                    states.update(zip(keys, pooled[pooling], strict=True))
                    advance(sum(map(len, group)))
    values = np.array([states[digests[sequence]] for sequence in sequences.values()])
    return pd.DataFrame(values, pd.Index(list(sequences), name="protein"))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _open_cache(model: str, precision: str) -> sqlite3.Connection:
    """A model's cache. That of a folder is given up when any file in the folder changes."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        files = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in sorted(folder.iterdir())]
        model = f"{folder.resolve()} {files}"
    path = cache_folder() / "proteins" / f"states-{_digest(f'{model} {precision}')}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    cache = sqlite3.connect(path, timeout=60)
    try:
        cache.execute(
            "CREATE TABLE IF NOT EXISTS states "
            "(pooling TEXT, sequence TEXT, state BLOB, PRIMARY KEY (pooling, sequence))"
        )
    except sqlite3.DatabaseError as error:
        cache.close()
        raise InputError(f"The cache {path} cannot be used ({error}). Delete it.") from error
    return cache


def _groups(sequences: list[str]) -> list[list[str]]:
    """Sequences of like length, the longest first, so that a lack of memory shows at once."""
    ordered = sorted(sequences, key=lambda sequence: (-len(sequence), sequence))
    numbers = np.cumsum([len(sequence) for sequence in ordered]) // _RESIDUES_BETWEEN_SAVES
    edges = [0, *(np.flatnonzero(np.diff(numbers)) + 1), len(ordered)]
    return [ordered[start:end] for start, end in pairwise(edges)]


def _save(cache: sqlite3.Connection, keys: list[str], pooled: dict[str, np.ndarray]) -> None:
    rows = [
        (pooling, key, state.astype("<f4").tobytes())
        for pooling, states in pooled.items()
        for key, state in zip(keys, states, strict=True)
    ]
    with cache:
        cache.executemany("REPLACE INTO states VALUES (?, ?, ?)", rows)
