import pickle

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fmindex

POINTS = np.random.default_rng(0).normal(size=(60, 5))
# Two tight groups, of three objects and of two, 100 apart.
GROUP = np.array([0, 0, 0, 1, 1])
FIVE = np.where(GROUP[:, None] == GROUP, 1, 100) * (1 - np.eye(5))


def test_fixed_pivots_give_the_worked_example():
    pivots = [(0, 3), (4, 1), (2, 4)]
    images = fmindex.FastMap(3, metric="precomputed", pivots=pivots).fit_transform(FIVE)
    assert (
        pytest.approx(
            np.array(
                [
                    [0, 0.005, 0.005, 100, 99.995],
                    [0.707089, 1.414178, 1.060616, 0.707089, 0],
                    [0.668149, 0.935411, 0, 0.668149, 0.935411],
                ]
            ),
            abs=1e-6,
        )
        == images.T
    )
    stresses = [fmindex.stress(FIVE, images[:, :k]) for k in (1, 2, 3)]
    assert stresses == pytest.approx([0.00813, 0.00410, 0.00173], abs=5e-6)


def test_vectors_a_matrix_and_a_function_give_one_map():
    new = POINTS[:7] + 1
    ways = [
        ("l2", POINTS, new),
        ("precomputed", cdist(POINTS, POINTS), cdist(new, POINTS)),
        (lambda a, b: np.linalg.norm(a - b), POINTS, new),
    ]
    maps = [fmindex.FastMap(3, metric=metric).fit(fitted).transform(more) for metric, fitted, more in ways]
    assert maps[1] == pytest.approx(maps[0])
    assert maps[2] == pytest.approx(maps[0])


def test_enough_axes_keep_every_distance_and_more_are_zero():
    images = fmindex.FastMap(8).fit_transform(POINTS)
    assert pdist(images) == pytest.approx(pdist(POINTS))
    assert not images[:, 5:].any()
    assert (pdist(images[:, :3]) <= pdist(POINTS) + 1e-12).all()
    assert not fmindex.FastMap(2).fit(np.ones((4, 3))).transform(POINTS[:, :3]).any()


@pytest.mark.parametrize(("count", "k"), [(100, 2), (1000, 2), (1000, 8)])
def test_distance_calls_are_linear_to_fit_and_at_most_2k_to_transform(count, k):
    calls = []
    points = np.random.default_rng(1).normal(size=(count, 20))
    fastmap = fmindex.FastMap(k, metric=lambda a, b: calls.append(1) or np.linalg.norm(a - b)).fit(points)
    assert count * k <= len(calls) <= 6 * count * k
    calls.clear()
    fastmap.transform(points[:1] + 1)
    assert k < len(calls) <= 2 * k


@pytest.mark.parametrize("metric", ["levenshtein", Levenshtein.distance])
def test_objects_that_are_not_euclidean_map_and_transform_alike(metric):
    words = ["surgery", "survey", "sugary", "perjury", "curvy", "", "scurvy", "summary"]
    fastmap = fmindex.FastMap(4, metric=metric)
    images = fastmap.fit_transform(words)
    assert pickle.loads(pickle.dumps(fastmap)).transform(words) == pytest.approx(images, abs=1e-9)
    assert fmindex.stress([[Levenshtein.distance(a, b) for a in words] for b in words], images) < 0.3


def not_euclidean(metric, count):
    random = np.random.default_rng(count)
    if metric == "levenshtein":
        return ["".join(random.choice(list("abcde"), random.integers(2, 12))) for _ in range(count)]
    points = random.normal(size=(count, 20))
    return points.cumsum(axis=1) if metric == "dtw" else points


@pytest.mark.parametrize("count", [9, 40, 200])
@pytest.mark.parametrize("metric", ["levenshtein", "l1", "cosine", "dtw"])
def test_more_axes_never_raise_the_stress(metric, count):
    objects, named = not_euclidean(metric, count), fmindex.metrics.resolve(metric)
    true = [named.distances(one, objects) for one in objects]
    fastmap = fmindex.FastMap(40, metric=metric).fit(objects)
    images, used = fastmap.embedding_, fastmap.n_components_
    stresses = [fmindex.stress(true, images[:, :k]) for k in range(1, 41)]
    assert (np.diff(stresses[:used]) < 0).all()
    assert stresses[-1] < 0.26
    assert images.any(axis=0).tolist() == [axis < used for axis in range(40)]
    assert fmindex.FastMap(4, metric=metric).fit_transform(objects) == pytest.approx(images[:, :4])
    assert fastmap.transform(objects) == pytest.approx(images, abs=1e-7)


def test_given_pivots_that_would_raise_the_stress_end_the_map():
    ring = np.array([[0, 1, 2, 1], [1, 0, 1, 2], [2, 1, 0, 1], [1, 2, 1, 0]]) ** 2
    fastmap = fmindex.FastMap(2, metric="precomputed", pivots=[(0, 2), (1, 3)]).fit(ring)
    assert (fastmap.n_components_, fastmap.pivots_) == (2, [(0, 2), (1, 3)])
    star = np.array([[0, 0.1, 1, 1], [0.1, 0, 5, 1], [1, 5, 0, 1], [1, 1, 1, 0]])
    assert fmindex.FastMap(1, metric="precomputed", pivots=[(0, 1)]).fit(star).n_components_ == 0


def test_an_outlier_gets_its_axis():
    points = np.vstack([np.random.default_rng(0).normal(size=(199, 6)), np.full(6, 1e4)])
    images = fmindex.FastMap(3, metric="l1").fit_transform(points)
    assert fmindex.stress(pdist(points, "cityblock"), images) < 0.001


@pytest.mark.parametrize("count", [200, 800])
def test_checking_the_stress_keeps_the_distance_calls_linear(count):
    calls, points = [], not_euclidean("l1", count)
    fastmap = fmindex.FastMap(30, metric=lambda a, b: calls.append(1) or abs(a - b).sum()).fit(points)
    assert len(calls) <= 8 * count * (fastmap.n_components_ + 1)
    calls.clear()
    fastmap.transform(points[:1])
    assert len(calls) <= 2 * fastmap.n_components_


def test_it_works_in_a_pipeline():
    wine, kinds = load_wine(return_X_y=True)
    pipeline = make_pipeline(MinMaxScaler(), fmindex.FastMap(5), KNeighborsClassifier())
    assert cross_val_score(pipeline, wine, kinds).mean() > 0.85
    assert list(pipeline.fit(wine, kinds)[:-1].get_feature_names_out())[:2] == ["fastmap0", "fastmap1"]
    from_matrix = make_pipeline(fmindex.FastMap(5, metric="precomputed"), KNeighborsClassifier())
    assert cross_val_score(from_matrix, squareform(pdist(pipeline[0].transform(wine))), kinds).mean() > 0.85


@parametrize_with_checks([fmindex.FastMap(), fmindex.FastMap(metric="precomputed")])
def test_it_passes_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"n_components": 0}, POINTS, "1 or more"),
        ({"metric": "l3"}, POINTS, "Unknown metric"),
        ({"metric": "precomputed"}, abs(POINTS), "pass a square one"),
        ({"metric": "cosine"}, np.zeros((3, 2)), "is nan"),
        ({"metric": lambda a, b: -1}, POINTS, "is -1"),
        ({"metric": "levenshtein"}, [], "no objects"),
        ({"pivots": [(0, 1)]}, POINTS, "one for each"),
        ({"pivots": [(0, 1), (2, 60)]}, POINTS, "from 0 to 59"),
    ],
)
def test_bad_input_says_what_to_do(options, data, message):
    with pytest.raises(ValueError, match=message):
        fmindex.FastMap(**options).fit(data)


def test_stress_takes_a_matrix_or_its_triangle():
    assert fmindex.stress(pdist(POINTS), POINTS) == 0
    assert fmindex.stress(cdist(POINTS, POINTS), POINTS * 0.75) == pytest.approx(0.25)
    with pytest.raises(fmindex.InputError, match="60 by 60"):
        fmindex.stress(POINTS, POINTS)
