"""Where downloads are kept, and how they enter a cohort's folder."""

import hashlib
import re
import shutil
from pathlib import Path

from omistrat.download.transfer import DownloadError, fetch_file
from omistrat.storage import cache_folder


def fetch_cached(url: str, name: str, *, md5: str | None = None, refresh: bool = False) -> Path:
    """The cache's copy of `url`, downloaded if need be."""
    slot = hashlib.sha256(url.encode()).hexdigest()[:16]
    return fetch_file(url, cache_folder() / "downloads" / slot / name, md5=md5, refresh=refresh)


def safe_name(name: str) -> str:
    """A name that stays inside the folder it is joined to."""
    if not re.fullmatch(r"\w[\w.+ -]*", name):
        raise DownloadError(f"{name!r} cannot be the name of a file.")
    return name


def copy_into(cached: Path, destination: Path) -> None:
    """Copy, never link: editing the cohort must leave the cache as it was downloaded."""
    destination.parent.mkdir(exist_ok=True)
    shutil.copyfile(cached, destination)
