from urllib.parse import parse_qs

import pytest

from omistrat import InputError
from omistrat.download import sequences
from omistrat.download.sequences import fetch_sequences
from omistrat.download.transfer import DownloadError

REFSEQ = [f"NP_{number:06d}" for number in range(450)]
WITHDRAWN = "NP_999999"


@pytest.fixture
def services(server, monkeypatch):
    def efetch(request):
        asked = parse_qs(request.body.decode())["id"][0].split(",")
        if WITHDRAWN in asked:
            return server.Reply(status=400)
        return "".join(f">{name}.2 a protein [Homo sapiens]\nMKT\nAY\n\n" for name in asked)

    def uniprot(request):
        known = set(request.query["accessions"].split(",")) - {"Q00000"}
        return "".join(f">sp|{name}|X_HUMAN X\nMEEP\n" for name in known)

    server.routes |= {"/efetch": efetch, "/uniprot": uniprot}
    server.pauses = []
    monkeypatch.setattr(sequences, "NCBI_URL", f"{server.url}/efetch")
    monkeypatch.setattr(sequences, "UNIPROT_URL", f"{server.url}/uniprot")
    monkeypatch.setattr(sequences, "sleep", server.pauses.append)
    return server


def test_accessions_go_in_batches_within_the_rate_limit_and_only_once(services):
    ids = [*REFSEQ, "P04637", "Q00000", "TP53"]
    expected = dict.fromkeys(REFSEQ, "MKTAY") | {"P04637": "MEEP"}
    assert fetch_sequences(ids) == expected
    assert [request.path for request in services.requests] == ["/efetch"] * 3 + ["/uniprot"]
    assert len(services.pauses) == 4
    assert min(services.pauses) > 1 / 3
    assert fetch_sequences(ids) == expected
    assert len(services.requests) == 4


def test_an_interrupted_fetch_resumes(services):
    working = services.routes["/efetch"]
    services.routes["/efetch"] = lambda r: (
        working(r) if len(services.requests) < 2 else services.Reply(status=503)
    )
    with pytest.raises(DownloadError):
        fetch_sequences(REFSEQ)
    services.routes["/efetch"] = working
    services.requests.clear()
    assert len(fetch_sequences(REFSEQ)) == 450
    assert len(services.requests) == 2


def test_a_withdrawn_accession_does_not_lose_its_batch(services):
    assert list(fetch_sequences([*REFSEQ[:7], WITHDRAWN])) == REFSEQ[:7]


@pytest.mark.parametrize("reply", [{"body": "<html>Down for maintenance</html>"}, {"status": 400}])
def test_a_faulty_service_is_not_cached_as_unknown_proteins(services, reply):
    working, services.routes["/efetch"] = services.routes["/efetch"], services.Reply(**reply)
    with pytest.raises(InputError):
        fetch_sequences(REFSEQ)
    assert len(services.requests) < 60
    services.routes["/efetch"] = working
    assert len(fetch_sequences(REFSEQ)) == 450


def test_an_error_with_status_200_halves_the_batch(services):
    working = services.routes["/efetch"]
    refusal = "Error: F a i l e d  t o  u n d e r s t a n d  i d :  N P _ 9 9 9 9 9 9\n"
    services.routes["/efetch"] = lambda r: refusal if WITHDRAWN.encode() in r.body else working(r)
    assert list(fetch_sequences([*REFSEQ[:7], WITHDRAWN])) == REFSEQ[:7]


def test_prose_in_a_reply_is_never_taken_for_residues(services):
    broken = f">{REFSEQ[0]}\nMKT\nResource temporarily unavailable\n"
    working, replies = services.routes["/efetch"], iter([broken])
    services.routes["/efetch"] = lambda request: next(replies, None) or working(request)
    assert fetch_sequences(REFSEQ[:2]) == dict.fromkeys(REFSEQ[:2], "MKTAY")


def test_a_canonical_isoform_and_an_accession_that_becomes_known(services, monkeypatch):
    assert fetch_sequences(["Q00000"]) == {}
    services.routes["/uniprot"] = ">tr|F1Q0X3|X\nMA\n>sp|Q00000|Y\nMC\n"
    monkeypatch.setattr(sequences, "time", lambda: 1e12)
    assert fetch_sequences(["F1Q0X3-1", "Q00000"]) == {"F1Q0X3-1": "MA", "Q00000": "MC"}


def test_ids_that_are_no_accessions_are_never_sent(services):
    with pytest.raises(InputError, match="FASTA file instead"):
        fetch_sequences(["TP53", "patient 7"])
    assert not services.requests
