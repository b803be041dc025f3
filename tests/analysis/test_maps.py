"""Refined maps, and the methods beside each other."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits, load_wine
from sklearn.preprocessing import minmax_scale

import fmindex
from fmindex.analysis import maps
from tests.database import l2

WINE = minmax_scale(load_wine().data)


def test_wine_has_its_known_stress_by_features_and_by_distances():
    for objects in (maps.Objects(WINE, "l2"), maps.Objects(cdist(WINE, WINE), "precomputed")):
        stress = {method: objects.map(method, 2).stresses[-1] for method in maps.METHODS}
        assert stress["svd"] == pytest.approx(0.327, abs=0.001)
        assert stress["mds"] < 0.23  # as from a random start
        assert stress["refined"] < 1.05 * stress["mds"] < 0.7 * stress["fastmap"]


def test_a_refined_map_places_new_objects_as_well_as_fitted_ones():
    fitted, new = np.split(load_digits().data, [1200])
    refined, plain = (fmindex.FastMap(2, refine=refine).fit(fitted) for refine in (True, False))
    assert refined.transform(fitted[:50]) == pytest.approx(refined.embedding_[:50], abs=1e-4)
    stress = fmindex.stress(pdist(new), refined.transform(new))
    assert stress < 1.1 * fmindex.stress(pdist(fitted), refined.embedding_)
    assert stress < 0.7 * fmindex.stress(pdist(new), plain.transform(new))


def test_refining_takes_the_same_number_of_calls_for_each_further_object():
    def calls(count):
        made = []
        fmindex.FastMap(2, metric=lambda a, b: made.append(1) or l2(a, b), refine=True).fit(points[:count])
        return len(made)

    points = np.random.default_rng(0).random((900, 3)).tolist()
    assert calls(900) - calls(300) < 600 * (256 + 16)


@pytest.mark.parametrize("points", [[[1, 2]], [[1, 2]] * 4, [[0], [1], [3]]])
@pytest.mark.parametrize("method", maps.METHODS)
def test_objects_that_fill_fewer_axes_are_mapped_perfectly(points, method):
    found = maps.Objects(np.array(points, float), "l2").map(method, 3)
    assert (found.images.shape, found.stresses[-1]) == ((len(points), 3), pytest.approx(0, abs=1e-6))


def test_a_map_says_how_many_axes_it_used(caplog):
    with caplog.at_level("INFO", "fmindex"):
        assert maps.Objects(WINE[:, :2], "l2").map("fastmap", 5).axes_used == 2
    assert "fastmap used 2 of 5 axes" in caplog.text
