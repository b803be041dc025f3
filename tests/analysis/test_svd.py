"""The SVD, against its worked examples and NumPy's."""

import numpy as np
import pytest
from scipy import linalg, sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import fmindex
from fmindex.mapping import svd

# Four documents on computing and three on medicine, by five terms.
DOCUMENTS = linalg.block_diag(np.outer([1, 2, 1, 5], [1, 1, 1]), np.outer([2, 3, 1], [1, 1]))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_matrix])
def test_documents_by_terms_have_two_concepts(form):
    found = fmindex.SVD(n_components=0.9).fit(form(DOCUMENTS))
    assert found.singular_values_ == pytest.approx([9.6437, 5.2915], abs=5e-5)
    assert found.row_weights_.T.round(2).tolist() == [
        [0.18, 0.36, 0.18, 0.9, 0, 0, 0],
        [0, 0, 0, 0, 0.53, 0.8, 0.27],
    ]
    assert found.components_.round(2).tolist() == [[0.58, 0.58, 0.58, 0, 0], [0, 0, 0, 0.71, 0.71]]
    assert found.blobs_ == [([3, 1, 0, 2], [0, 1, 2]), ([5, 4, 6], [3, 4])]
    assert found.inverse_transform(found.transform(form(DOCUMENTS))) == pytest.approx(DOCUMENTS, abs=1e-12)


def test_blocks_of_ones_have_their_sides_as_strengths_and_no_more_concepts():
    found = fmindex.SVD(n_components=5).fit(linalg.block_diag(np.ones((3, 3)), np.ones((2, 2))))
    assert found.singular_values_ == pytest.approx([3, 2])
    assert found.energy_ == pytest.approx([9 / 13, 4 / 13])


@pytest.mark.parametrize("wanted", [7, 0.5, 0.9, 1.0])
@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_both_solvers_agree_with_numpy_and_in_their_signs(monkeypatch, wanted, size):
    matrix = sparse.random_array((400, 250), density=0.05, rng=0).multiply(0.97 ** np.arange(250)).tocsr()
    strengths = np.linalg.svd(matrix.toarray(), compute_uv=False)
    dense = fmindex.SVD(wanted).fit(matrix.toarray() * size)
    monkeypatch.setattr(svd, "DENSE_WORK", 0)
    found = fmindex.SVD(wanted).fit(matrix * size)
    assert found.singular_values_ / size == pytest.approx(strengths[: found.n_components_])
    assert found.components_ == pytest.approx(dense.components_, abs=1e-7)
    if isinstance(wanted, float):
        assert found.energy_[:-1].sum() < wanted <= found.energy_.sum() + 1e-9


@pytest.mark.parametrize("wanted", [0, 1.5, -1, "2"])
def test_a_bad_number_of_concepts_is_refused(wanted):
    with pytest.raises(fmindex.InputError, match="n_components is"):
        fmindex.SVD(wanted).fit(DOCUMENTS)


@parametrize_with_checks([fmindex.SVD(2)])
def test_it_is_a_scikit_learn_transformer(estimator, check):
    check(estimator)
