"""The protein step that a command's settings describe. Sequences are embedded once, up front."""

import pandas as pd

from omistrat.cohort import Cohort
from omistrat.download.sequences import fetch_sequences
from omistrat.errors import check_choice
from omistrat.prepare.choices import ProteinForm
from omistrat.prepare.proteins import ProteinEmbedding, embed_proteins, read_embeddings
from omistrat.prepare.proteins.embed import DEFAULT_MODELS
from omistrat.prepare.proteins.step import protein_view
from omistrat.read.fasta import read_fasta, without_version
from omistrat.workflows.settings.proteins import FETCH, ProteinSettings

_POOLINGS = {"mean": "mean", "published": "first"}


def protein_step(
    settings: ProteinSettings, cohort: Cohort, form: ProteinForm | None = None
) -> ProteinEmbedding:
    """The step in the settings' form, or in another `form` of the same model."""
    form = form or settings.protein_form
    if settings.protein_embeddings:
        table = read_embeddings(settings.protein_embeddings)
        return ProteinEmbedding(
            table, protein_view(cohort, table.index, settings.protein_view), form
        )
    if settings.protein_view:
        check_choice("view", settings.protein_view, cohort.views)
    names = [settings.protein_view] if settings.protein_view else list(cohort.views)
    features = [feature for name in names for feature in cohort.views[name].columns]
    if settings.protein_sequences == FETCH:
        known = fetch_sequences(features)
    else:
        known = read_fasta(settings.protein_sequences or "")
    known = {feature: known[key] for feature in features if (key := _key(feature, known))} or known
    view = protein_view(cohort, pd.Index(list(known)), settings.protein_view)
    table = embed_proteins(
        {name: known[name] for name in cohort.views[view].columns if name in known},
        settings.protein_model or DEFAULT_MODELS[_POOLINGS[settings.protein_form]],
        pooling=_POOLINGS[form],
        precision=settings.protein_precision,
        jobs=getattr(settings, "jobs", None),
    )
    return ProteinEmbedding(table, view, form)


def _key(feature: str, known: dict[str, str]) -> str | None:
    """A feature's name among the sequences. Of a protein group, A;B, the first leads."""
    spellings = feature, without_version(feature), without_version(feature.partition(";")[0])
    return next((spelling for spelling in spellings if spelling in known), None)
