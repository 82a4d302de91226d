"""The rows of every kernel for any patients, whichever views they have."""

import numpy as np
import scipy.sparse

from omistrat.integrate.kernels.forms import Thin, Whole
from omistrat.integrate.neighbours import local_links
from omistrat.linalg import Array
from omistrat.prepare.views import Views


class KernelRows:
    """Any patients' rows of every kernel.

    In a view that they lack, patients stand at the weighted mean of their nearest neighbours
    who have it, as judged by the other views. That keeps each kernel positive semidefinite.
    """

    def __init__(self, training: Views, whole: dict[str, Whole], thin: dict[str, Thin]) -> None:
        self.training, self.whole, self.thin = training, whole, thin
        self.stand_ins = {
            name: _stand_ins(training, name, training)
            for name, view in training.items()
            if len(view.rows) < training.n_patients
        }

    def __call__(self, views: Views) -> tuple[list[Array], Array]:
        grams = []
        for name, form in self.whole.items():
            rows = self._rows(name, form, views)
            grams.append(rows @ self.stand_ins[name].T if name in self.stand_ins else rows)
        factors = [self._rows(name, form, views) for name, form in self.thin.items()]
        if len(factors) == 1:
            return grams, factors[0]
        return grams, np.hstack([np.empty((views.n_patients, 0)), *factors])

    def _rows(self, name: str, form: Whole | Thin, views: Views) -> Array:
        if views is self.training:
            return self.stand_ins[name] @ form.values if name in self.stand_ins else form.values
        rows = _stand_ins(views, name, self.training) @ form.values
        if name in views:
            rows[views[name].rows] = form(views[name])
        return np.asarray(rows)


def _stand_ins(views: Views, name: str, training: Views) -> scipy.sparse.csr_array:
    """Weights from the patients of `views` who lack a view to the training patients who have it.

    A training patient who has the view stands for itself.
    """
    holders = training[name].rows
    lacking = np.ones(views.n_patients, dtype=bool)
    if name in views:
        lacking[views[name].rows] = False
    total = scipy.sparse.csr_array((views.n_patients, len(holders)))
    if views is training:
        total += _spread(holders, views.n_patients)
    for other, view in views.items():
        asking = lacking[view.rows]
        _, in_other, in_view = np.intersect1d(training[other].rows, holders, return_indices=True)
        if asking.any() and len(in_view):
            found = local_links(view.values[asking], training[other].values[in_other])
            asked, answered = view.rows[asking], _spread(in_view, len(holders)).T
            total += _spread(asked, views.n_patients) @ found @ answered
    return scipy.sparse.diags_array(1 / np.maximum(total.sum(axis=1), 1)) @ total


def _spread(rows: Array, n_rows: int) -> scipy.sparse.csr_array:
    """The matrix that puts the rows of what it multiplies at these positions."""
    return scipy.sparse.eye_array(n_rows, format="csr")[rows].T.tocsr()
