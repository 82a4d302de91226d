import gzip
import hashlib
import io
import socket
import tarfile

import numpy as np
import pytest

from omistrat.download import transfer
from omistrat.download.transfer import DownloadError, fetch_file, get_json, unpack

CONTENT = np.random.default_rng(0).bytes(300_000)
MD5 = hashlib.md5(CONTENT).hexdigest()


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_server_is_asked_again(server, status):
    server.routes["/a"] = server.in_turn(server.Reply(status=status), {"answer": 1})
    assert get_json(f"{server.url}/a", {"question": 1}) == {"answer": 1}
    assert [request.method for request in server.requests] == ["POST", "POST"]


def test_a_refusal_is_final_and_quoted(server):
    server.routes["/a"] = server.Reply({"message": "token needed"}, status=403)
    with pytest.raises(DownloadError, match=r"403.*token needed"):
        get_json(f"{server.url}/a")
    assert len(server.requests) == 1


def test_a_server_that_is_down_is_named(server):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(DownloadError, match="could not be reached"):
            get_json(f"http://127.0.0.1:{not_listening.getsockname()[1]}/a")


def test_a_broken_download_resumes(server, tmp_path):
    server.routes["/a"] = server.in_turn(server.Reply(CONTENT, break_after=200_000), CONTENT)
    assert fetch_file(f"{server.url}/a", tmp_path / "a").read_bytes() == CONTENT
    assert 0 < int(server.requests[1].headers["Range"][6:-1]) <= 200_000
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize("headers", [{}, {"ETag": ""}])
def test_halves_of_two_versions_are_never_joined(server, tmp_path, headers):
    first = server.Reply(CONTENT, headers=headers, break_after=200_000)
    server.routes["/a"] = server.in_turn(first, server.Reply(CONTENT[::-1], headers=headers))
    assert fetch_file(f"{server.url}/a", tmp_path / "a").read_bytes() == CONTENT[::-1]


def test_a_verified_file_is_fetched_once_and_a_damaged_one_again(server, tmp_path):
    server.routes["/a"] = CONTENT
    for _ in range(2):
        path = fetch_file(f"{server.url}/a", tmp_path / "a", md5=MD5)
    assert len(server.requests) == 1
    path.write_bytes(b"damaged")
    assert fetch_file(f"{server.url}/a", path, md5=MD5).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("name", "body", "md5"),
    [("a", b"other", MD5), ("a.gz", gzip.compress(CONTENT)[:-9], None), ("a.gz", b"<html>", None)],
    ids=["md5", "cut", "page"],
)
def test_a_corrupt_file_never_takes_its_name(server, tmp_path, name, body, md5):
    server.routes["/a"] = body
    with pytest.raises(DownloadError, match="checksum"):
        fetch_file(f"{server.url}/a", tmp_path / name, md5=md5)
    assert not (tmp_path / name).exists()


def archive_of(path, *members):
    with tarfile.open(path, "w") as tar:
        for member in members:
            tar.addfile(member, io.BytesIO(bytes(member.size)))
    return path


def test_nothing_is_unpacked_outside_the_folder(tmp_path):
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    members = link, tarfile.TarInfo("link/escaped"), tarfile.TarInfo("../escaped")
    with pytest.raises(DownloadError, match="safely"):
        unpack(archive_of(tmp_path / "a.tar", *members), tmp_path / "out")
    assert not (tmp_path / "escaped").exists()


def test_an_archive_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "MAX_DECOMPRESSED_BYTES", 100)
    member = tarfile.TarInfo("large")
    member.size = 101
    with pytest.raises(DownloadError, match="limit"):
        unpack(archive_of(tmp_path / "a.tar", member), tmp_path / "out")


def test_a_gzip_file_that_is_labelled_as_an_encoding_stays_packed(server, tmp_path):
    packed = gzip.compress(b"values")
    server.routes["/a.gz"] = server.Reply(packed, headers={"Content-Encoding": "gzip"})
    assert fetch_file(f"{server.url}/a.gz", tmp_path / "a.gz").read_bytes() == packed
    assert len(server.requests) == 1
