"""HTTP with retries, files that resume and are verified, and archives that stay in their folder."""

import gzip
import hashlib
import tarfile
import time
import zlib
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from omistrat import __version__
from omistrat.errors import InputError
from omistrat.limits import MAX_DECOMPRESSED_BYTES
from omistrat.progress import stage

ATTEMPTS = 6
BACKOFF_SECONDS = 1.0
_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 2**16


class DownloadError(InputError):
    """A download failed. `status` is the HTTP status, where the server gave one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def not_found(self) -> bool:
        """Whether there is no such file. Amazon S3 answers 403 for a key that it does not have."""
        return self.status in (403, 404)


def request(method: str, url: str, **options: Any) -> requests.Response:
    """One request, retried with back-off while the server is busy or out of reach."""
    retry = Retry(
        total=ATTEMPTS - 1,
        backoff_factor=BACKOFF_SECONDS,
        status_forcelist=(429, 500, 502, 503, 504),
        allowed_methods=None,
        raise_on_status=False,
    )
    with requests.Session() as session:
        session.headers["User-Agent"] = f"omistrat/{__version__}"
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        try:
            response = session.request(method, url, timeout=_TIMEOUT_SECONDS, **options)
        except requests.RequestException as error:
            raise DownloadError(
                f"{url} could not be reached ({type(error).__name__}). Check the address and the "
                "network, then repeat the command: finished files are kept."
            ) from error
    if not response.ok:
        is_json = "json" in response.headers.get("Content-Type", "")
        said = f" It said: {response.text[:300].strip()}" if is_json else ""
        message = f"{url} answered {response.status_code} {response.reason}.{said}"
        raise DownloadError(message, response.status_code)
    return response


def get_json(url: str, body: Any = None, **options: Any) -> Any:
    """The JSON reply to a GET, or to a POST of `body`."""
    response = request("GET" if body is None else "POST", url, json=body, **options)
    try:
        return response.json()
    except requests.JSONDecodeError as error:
        raise DownloadError(f"{url} did not answer with JSON. Try again later.") from error


def fetch_file(
    url: str, destination: Path, *, md5: str | None = None, refresh: bool = False
) -> Path:
    """Download a file, unless it is there already. An interrupted download resumes.

    The file takes its name only once it passes `md5`, or else, if it is gzipped, its own CRC.
    """
    if destination.exists() and not refresh and (md5 is None or _is_sound(destination, md5)):
        return destination
    destination.parent.mkdir(parents=True, exist_ok=True)
    part = destination.with_name(f"part-{destination.name}")
    version_file = destination.with_name(f"part-{destination.name}.version")
    for attempt in range(ATTEMPTS):
        time.sleep(BACKOFF_SECONDS * (2**attempt - 1) / 2)
        if not _continue(url, part, version_file, has_checksum=md5 is not None):
            problem = "the connection kept breaking"
        elif _is_sound(part, md5):
            version_file.unlink()
            return part.replace(destination)
        else:
            problem = "it kept failing its checksum"
            part.unlink()
    raise DownloadError(f"{url} could not be downloaded: {problem}. Repeat the command later.")


def _continue(url: str, part: Path, version_file: Path, *, has_checksum: bool) -> bool:
    """Add what `part` lacks, and tell whether it is now complete."""
    # Byte ranges count the stored bytes, so the server must not compress them on the way.
    headers = {"Accept-Encoding": "identity"}
    version = version_file.read_text() if version_file.exists() else ""
    # Without a version or a checksum, halves of two different files could be joined unnoticed.
    if part.exists() and (version or has_checksum):
        headers["Range"] = f"bytes={part.stat().st_size}-"
        headers |= {"If-Range": version} if version else {}
    try:
        response = request("GET", url, headers=headers, stream=True)
    except DownloadError as error:
        if error.status != requests.codes.range_not_satisfiable:
            raise
        part.unlink(missing_ok=True)
        return False
    resumed = response.status_code == requests.codes.partial_content
    if not resumed:
        version_file.write_text(response.headers.get("ETag", ""))
    size = int(response.headers.get("Content-Length", 0)) or None
    description = f"Downloading {part.name.removeprefix('part-')}"
    with (
        response,
        part.open("ab" if resumed else "wb") as file,
        stage(description, size) as advance,
    ):
        try:
            # Some servers label a .gz as a gzip encoding of its content, which must stay packed.
            for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=part.suffix != ".gz"):
                advance(file.write(chunk))
        except HTTPError:
            return False
    return True


def _is_sound(path: Path, md5: str | None) -> bool:
    if md5:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
        return digest.hexdigest() == md5.lower()
    if path.suffix != ".gz":
        return True
    try:
        with gzip.open(path) as unzipped:
            while unzipped.read(2**22):
                _check_unpacked_size(path, unzipped.tell())
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False
    return True


def unpack(archive: Path, folder: Path) -> None:
    """Unpack the plain files of a tar archive. One that would land outside `folder` is refused."""
    try:
        with tarfile.open(archive) as tar:
            size = 0
            for member in filter(tarfile.TarInfo.isfile, tar):
                size += member.size
                _check_unpacked_size(archive, size)
                tar.extract(member, folder, filter="data")
    except tarfile.TarError as error:
        raise DownloadError(f"{archive} cannot be unpacked safely: {error}.") from error


def _check_unpacked_size(archive: Path, size: int) -> None:
    if size > MAX_DECOMPRESSED_BYTES:
        limit = MAX_DECOMPRESSED_BYTES // 2**30
        raise DownloadError(f"{archive.name} unpacks to more than the limit of {limit} GB.")
