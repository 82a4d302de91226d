import io
import json
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, InputError, load_model, simulate_cohort
from omistrat.parallel import using_jobs
from omistrat.predict.train import train_model

# Written once by format 1, from simulate_cohort(n_features=40, informative=0.5). Never remake it.
FORMAT_1 = Path(__file__).with_name("format-1.omistrat")


def labels_of(cohort):
    return cohort.clinical["subtype"].str[-1].astype(int)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, changes):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members(FORMAT_1) | changes).items():
            if content is not None:
                archive.writestr(name, content)
    return path


def manifest(**changes):
    return {"model.json": json.dumps(json.loads(members(FORMAT_1)["model.json"]) | changes)}


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_a_file_of_format_1_keeps_loading():
    cohort = simulate_cohort(n_features=40, informative=0.5)
    assert (load_model(FORMAT_1).predict(cohort)["subtype"] == labels_of(cohort)).mean() > 0.95


def test_a_loaded_model_answers_exactly_as_the_trained_one(planted, tmp_path):
    model = train_model(planted, labels_of(planted)).model
    model.save(tmp_path / "model.omistrat")
    loaded = load_model(tmp_path)
    assert loaded.relative_risks == model.relative_risks == tuple(sorted(model.relative_risks))
    pd.testing.assert_frame_equal(loaded.predict(planted), model.predict(planted), check_exact=True)


def test_the_bytes_do_not_depend_on_order_jobs_or_assessment(planted, tmp_path):
    with using_jobs(1):
        train_model(planted, labels_of(planted)).model.save(tmp_path / "a")
    views = {name: frame.iloc[::-1, ::-1] for name, frame in reversed(planted.views.items())}
    other = Cohort(views, planted.clinical, kinds=planted.kinds)
    with using_jobs(2):
        train_model(other, labels_of(other), assess=False).model.save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_the_file_holds_no_patient(planted, tmp_path):
    frame = planted.views["mrna"].copy()
    frame.iloc[1] += (
        20 * np.random.default_rng(0).standard_normal(frame.shape[1]) * (np.arange(200) % 2)
    )
    frame["private"] = np.eye(len(frame))[5] * 12.5
    labels = labels_of(planted)
    labels.iloc[0] = 9
    for name, change in (("a", 0), ("b", 5)):
        frame.iloc[0] += change
        train_model(Cohort({"mrna": frame}), labels).model.save(tmp_path / name)
    content = (tmp_path / "a").read_bytes()
    assert content == (tmp_path / "b").read_bytes(), "a subtype of one leaves no trace"
    assert b"P000" not in content
    assert b"private" not in content
    view = load_model(tmp_path / "a").discriminant.views[0]
    values = frame[view.features].to_numpy()
    for stored in (view.centre, view.typical):
        assert np.isclose(values, stored, rtol=1e-6, atol=0).mean() < 1e-3
    outlier = (values[1] - view.centre) / view.scale
    assert np.abs(np.corrcoef(outlier, view.loadings.T)[0, 1:]).max() < 0.8


@pytest.mark.parametrize(
    "changes",
    [
        {"model.json": None},
        {"model.json": "{"},
        {"model.json": "[" * 100_000},
        {"model.json": "[]"},
        manifest(format_version="one"),
        manifest(subtypes=[1, 1, 2]),
        manifest(sizes=[3]),
        manifest(sharpness=-1),
        manifest(relative_risks=[1.0]),
        manifest(views=[]),
        {"means.npy": None},
        {"means.npy": b"\x93NUMPY\x01\x00\x10\x00{'descr': (((((("},
        {"means.npy": npy(np.array([{"pickled": 1}], dtype=object))},
        {"means.npy": npy(np.zeros((2, 2), dtype="<f4"))},
        {"means.npy": members(FORMAT_1)["means.npy"][:-4]},
        {"views/0/scale.npy": npy(np.zeros(40, dtype="<f4"))},
        {"views/0/centre.npy": npy(np.full(40, np.nan, dtype="<f4"))},
        {"covariance.npy": npy(-np.load(io.BytesIO(members(FORMAT_1)["covariance.npy"])))},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_damaged_content_gets_a_clear_message(tmp_path, changes):
    with pytest.raises(InputError, match=r"bad\.omistrat is damaged"):
        load_model(rewritten(tmp_path / "bad.omistrat", changes))


def test_flipped_or_missing_bytes_never_give_another_model_or_a_traceback(tmp_path):
    content, path = FORMAT_1.read_bytes(), tmp_path / "bad"
    expected, refused = load_model(FORMAT_1).discriminant.means, 0
    for place in [*range(0, len(content), 97), *range(len(content) - 400, len(content), 3)]:
        flipped = content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :]
        for damaged in (content[:place], flipped):
            path.write_bytes(damaged)
            try:
                np.testing.assert_array_equal(load_model(path).discriminant.means, expected)
            except InputError:
                refused += 1
    assert refused > 300


def test_a_file_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("omistrat.predict.file._MOST_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to over 1 MB"):
        load_model(rewritten(tmp_path / "bad", {"means.npy": bytes(2**21)}))


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with pytest.raises(InputError, match=r"version 3.*Upgrade"):
        load_model(rewritten(tmp_path / "new", manifest(format_version=3, novelty=True)))


def test_a_missing_file_says_what_to_give(tmp_path):
    with pytest.raises(InputError, match="no model at"):
        load_model(tmp_path)


def test_a_view_that_few_patients_of_a_subtype_have_holds_nothing_of_them(planted):
    labels = labels_of(planted)
    lone, *others = labels.index[labels == 1]
    partial = planted.views["mirna"].drop(others)
    fitted = []
    for change in (0, 40):
        partial.loc[lone] += change
        views = {"mrna": planted.views["mrna"], "mirna": partial, "rare": partial[:9]}
        learned = train_model(Cohort(views), labels)
        model, findings = learned.model, learned.findings
        fitted.append(model.discriminant)
    first, second = fitted
    np.testing.assert_array_equal(first.means, second.means)
    np.testing.assert_array_equal(first.views[0].centre, second.views[0].centre)
    assert list(model.features) == ["mirna", "mrna"]
    assert "leaves out 'rare'" in findings.notes["model"][0]


def test_format_1_gives_the_probabilities_that_it_gave(tmp_path):
    """format-1.tsv is what the release of format 1 made of these patients. Never remake it."""
    expected = pd.read_csv(FORMAT_1.with_suffix(".tsv"), sep="\t", index_col=0)
    cohort = simulate_cohort(n_features=40, informative=0.5)
    # One view, and half of it, leaves the answers in doubt.
    values = {"mrna": cohort.views["mrna"].loc[expected.index].iloc[:, ::2]}
    load_model(FORMAT_1).save(tmp_path / "model.omistrat")
    assert json.loads(members(tmp_path / "model.omistrat")["model.json"])["format_version"] == 2
    for path in (FORMAT_1, tmp_path):
        answers = load_model(path).predict(values)
        np.testing.assert_allclose(answers[expected.columns].astype(float), expected, atol=2e-6)


@pytest.mark.parametrize(("count", "reason"), [(10**6, "sizes"), (10**7, "unpacks to over 8 MB")])
def test_a_manifest_past_its_bounds_is_refused_in_little_memory(tmp_path, count, reason):
    path = rewritten(tmp_path / "bad", manifest(sizes=[""] * count))
    tracemalloc.start()
    with pytest.raises(InputError, match=reason):
        load_model(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * 2**20


def test_a_failed_save_leaves_the_old_model(tmp_path, monkeypatch):
    path = tmp_path / "model.omistrat"
    path.write_bytes(FORMAT_1.read_bytes())

    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", full_disk)
    with pytest.raises(OSError, match="No space"):
        load_model(path).save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [FORMAT_1.read_bytes()]
