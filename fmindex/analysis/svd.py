"""The singular value decomposition as a scikit-learn transformer."""

from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fmindex.errors import InputError
from fmindex.mapping.base import Floats
from fmindex.mapping.svd import strongest

BLOB_WEIGHT = 0.1  # of a concept's largest


class Blob(NamedTuple):
    """The rows and the columns that a concept picks out, heaviest first."""

    rows: list[int]
    columns: list[int]


class SVD(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The first concepts of a dense or sparse matrix A = U Λ Vᵀ, which is not centred.

    Parameters
    ----------
    n_components : how many concepts, or as a float the share of the energy that they must hold.

    Attributes
    ----------
    n_components_ : how many there are. A matrix has no more than its rank.
    singular_values_ : their strengths, Λ.
    energy_ : each one's share of the sum of all squared strengths.
    components_ : Vᵀ, each concept's weight on each column. The largest is positive.
    row_weights_ : U, each row's weight on each concept.
    blobs_ : for each concept, the rows and columns with at least a tenth of its largest weight.
    """

    n_components_: int
    singular_values_: Floats
    energy_: Floats
    components_: Floats
    row_weights_: Floats

    def __init__(self, n_components: int | float = 0.9) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: object = None) -> Self:
        wanted = self.n_components
        is_count = isinstance(wanted, Integral)
        if not (isinstance(wanted, Real) and float(wanted) > 0 and (is_count or float(wanted) <= 1)):
            raise InputError(
                f"n_components is {wanted!r}: pass a whole number, or a share of the energy up to 1.0."
            )
        matrix = validate_data(self, X, dtype=float, accept_sparse="csr")
        self.singular_values_, self.components_, self.energy_ = strongest(
            matrix, int(wanted) if is_count else float(wanted)
        )
        self.n_components_ = self._n_features_out = len(self.components_)
        self.row_weights_ = matrix @ self.components_.T / self.singular_values_ + 0.0
        return self

    def transform(self, X: Any) -> Floats:
        """The coordinates of rows in concept space. For the fitted ones, that is U Λ."""
        check_is_fitted(self)
        return np.asarray(
            validate_data(self, X, dtype=float, accept_sparse="csr", reset=False) @ self.components_.T
        )

    def inverse_transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(np.asarray(X, float) @ self.components_)

    @property
    def blobs_(self) -> list[Blob]:
        return [
            Blob(*map(_heavy, weights)) for weights in zip(self.row_weights_.T, self.components_, strict=True)
        ]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _heavy(weights: Floats) -> list[int]:
    order = np.argsort(-weights.round(12), kind="stable")
    return [int(place) for place in order[weights[order] >= BLOB_WEIGHT * abs(weights).max()]]
