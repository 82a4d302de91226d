"""Checked by mypy, and never run. An ignore that silences no error fails the check."""

import omistrat

cohort = omistrat.read_cohort("study", samples="all", ignore=["notes"])
result = omistrat.analyse(cohort, k=range(2, 5), covariates=["age"], out="results")
p_value: float | None = result.summary["survival"]["p_value"]
assigned = omistrat.assign(result, "new", reference="other").subtypes

omistrat.analyse(cohort, covariats=["age"])  # type: ignore[call-arg]
omistrat.analyse(cohort, map="tsne")  # type: ignore[arg-type]
omistrat.read_cohort("study", sample="all")  # type: ignore[call-arg]
_ = result.summary["survival"]["pvalue"]  # type: ignore[typeddict-item]
_ = omistrat.compare(cohort).summary["compre"]  # type: ignore[typeddict-item]
_ = omistrat.diff(cohort, by="sex").subtypes  # type: ignore[attr-defined]
