"""Series with gaps, padding and channels."""

import numpy as np
import pandas as pd
import pytest
from dtaidistance import dtw_ndim

import fmindex
from fmindex.ingest.batches import of_file
from fmindex.ingest.recipe import Recipe
from fmindex.mapping.base import apart
from fmindex.metrics import DTW, resolve
from fmindex.metrics.base import Sample
from tests.database import assert_as_brute_force

NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "a.csv").write_bytes(content.encode())
        found = of_file(Recipe("series", form="vector", **options), tmp_path / "a.csv")
        return [
            (place, label, value.tolist())
            for _, batch in found
            for place, label, value in zip(*batch, strict=True)
        ]

    return read


def walks(count, channels, lengths):
    random = np.random.default_rng(channels)
    scales = np.arange(1, channels + 1)
    return [random.normal(size=(random.choice(lengths), channels)).cumsum(0) * scales for _ in range(count)]


def oracle(a, b, window):
    """dtaidistance counts the diagonal into its window."""
    return dtw_ndim.distance(a, b, window=None if window is None else window + 1, use_c=True)


@pytest.mark.parametrize("gap", ['""\n""\n', "\n\n", "NaN\nn/a\n"])
@pytest.mark.parametrize("line_end", ["\n", "\r\r\n"])
def test_a_gap_breaks_windows_and_keeps_places(read, gap, line_end):
    content = f"value\n1\n2\n3\n{gap}6\n7\n8\n\n".replace("\n", line_end)
    assert read(content, window=3) == [(0, None, [1, 2, 3]), (5, None, [6, 7, 8])]
    with pytest.raises(fmindex.InputError, match="Every window holds a gap"):
        read(content, window=4)


def test_a_gap_in_one_channel_or_at_the_start_counts_too(read):
    assert read("v\n\n1\n2\n", window=2) == [(1, None, [1, 2])]
    assert read("t,x,y\n0,1,2\n1,3,\n2,5,6\n\n3,7,8\n", window=2) == [(2, "2", [5, 6, 7, 8])]


@pytest.mark.parametrize("time", ["time", "Time (s)", "timestamp_ms", "year"])
def test_columns_beside_a_time_are_channels(read, time):
    assert read(f"{time},ax,ay\n0,1,2\n1,3,4\n2,5,6\n") == [(1, None, [1, 2, 3, 4, 5, 6])]


def test_each_channel_is_normalised_by_itself(read):
    content = "when,x,y\n2024-01-01,1,500\n2024-01-02,3,100\n"
    assert read(content, normalise=True) == [(1, None, [-1, 1, 1, -1])]
    assert read(content, normalise=True, window=2) == [(0, "2024-01-01", [-1, 1, 1, -1])]


def test_columns_with_no_time_may_be_channels_or_steps(read):
    content = "ax,ay\n1,2\n3,4\n"
    with pytest.raises(fmindex.InputError, match="--by-row or --by-column"):
        read(content)
    assert read(content, by_column=True) == [(1, None, [1, 2, 3, 4])]
    assert read(content, by_column=False) == [(2, None, [1, 2]), (3, None, [3, 4])]
    assert read("shop,mon,tue\na,1,2\nb,3,4\n") == [(2, "a", [1, 2]), (3, "b", [3, 4])]


def test_series_that_are_stacked_in_one_column_stay_apart(read):
    content = "date,ticker,close\n1,A,10\n1,B,20\n2,A,11\n2,B,21\n"
    assert read(content) == [(2, "A", [10, 11]), (3, "B", [20, 21])]


@pytest.mark.parametrize("options", [{"metric": "dtw"}, {"kind": "series"}])
def test_padding_counts_neither_in_rows_nor_in_queries(db, options):
    padded = np.array([[1, 2, 3, NAN], [1, 2, 3, 4], [1, 3, NAN, NAN]])
    index = fmindex.add(db.engine, "ix", padded, **options)
    assert index.nearest(db.engine, padded[0], 3) == [(0, 0), (1, 1), (2, 1)]


@pytest.mark.parametrize("options", [{"metric": "dtw"}, {"kind": "series"}])
def test_a_spike_in_one_channel_is_not_one_in_another(db, options):
    spikes = np.zeros((2, 5, 2))
    spikes[0, 2, 0] = spikes[1, 2, 1] = 1
    fmindex.add(db.engine, "ix", spikes[:1], **options)
    index = fmindex.add(db.engine, "ix", spikes[1:], **options)
    assert index.nearest(db.engine, spikes[0], 2) == [(0, 0), (1, 2**0.5)]
    with pytest.raises(fmindex.InputError, match="have 2 channels"):
        index.nearest(db.engine, spikes[0].T, 1)
    with pytest.raises(fmindex.InputError, match="has 1 channels, and the others have 2"):
        fmindex.add(db.engine, "ix", [np.zeros((10, 1))], **options)


def test_swapped_axes_are_asked_about(db):
    with pytest.raises(fmindex.InputError, match="axes may be swapped"):
        fmindex.add(db.engine, "ix", np.zeros((4, 3, 50)), kind="series")


def test_the_channels_of_frames_and_files_pair_by_name(db, tmp_path):
    times = pd.date_range("2024-01-01", periods=3)
    frames = [pd.DataFrame({"x": [0, n, 0], "y": [1.0, 1, 2]}, times) for n in (3, 7)]
    index = fmindex.add(db.engine, "ix", frames, kind="series", labels="ab")
    frames[1][["y", "x"]].to_csv(tmp_path / "query.csv")
    for query in (frames[1][["y", "x"]], tmp_path / "query.csv", frames[1].to_numpy()):
        assert index.nearest(db.engine, query, 2) == [(1, 0), (0, 4)]
    assert db.sql("SELECT label, value FROM ix WHERE id = 0") == [("a", [0, 1, 3, 1, 0, 2])]


def test_the_name_of_the_metric_holds_its_channels():
    for metric in (DTW(channels=2), DTW(3, 2), DTW(0)):
        assert vars(resolve(metric.name)) == vars(metric)
    assert DTW(3, 2).name == "dtw(window=3,channels=2)"


@pytest.mark.parametrize("channels", [2, 5, 17, 70])
@pytest.mark.parametrize(("window", "lengths"), [(None, [1, 2, 9]), (2, [20]), (0, [1]), (1, [3, 8])])
def test_distances_are_dtaidistances_and_no_image_is_farther(channels, window, lengths):
    metric, rows = DTW(window, channels), walks(30, channels, lengths)
    flat = [row.ravel() for row in rows]
    fit = metric.fit(Sample(flat, len(flat)), "auto").fit(flat)
    mapped, images = metric.map(fit, flat)
    assert mapped.all()
    for query in [rows[0] + 0.01, *walks(4, channels, [1, 7, 20])]:
        distances = metric.distances(query.ravel(), flat)
        assert distances == pytest.approx([oracle(query, row, window) for row in rows], rel=1e-13)
        probes = metric.probes(fit, [query.ravel()], None)
        reaches = [probes.reach(distance)[0] for distance in distances]
        for low, high, level in zip(probes.low, probes.high, images, strict=True):
            assert (apart(low, high, level, "l2") <= reaches).all()


@pytest.mark.parametrize(("window", "lengths"), [(3, [24]), (None, [6, 9])])
def test_searches_and_pairs_with_channels_equal_brute_force(db, window, lengths):
    rows = walks(300, 3, lengths)
    index = fmindex.add(db.engine, "ix", rows, metric=DTW(window))
    for is_cached in (False, True):
        assert not is_cached or index.load(db.engine)
        for query in (rows[7], rows[9][1:] + 0.5):
            truth = {key: oracle(query, row, window) for key, row in enumerate(rows)}
            assert_as_brute_force(index.nearest(db.engine, query, 5), truth, k=5, rounding=1e-13)
    distances = {(a, b): oracle(rows[a], rows[b], window) for b in range(300) for a in range(b)}
    radius = np.mean(sorted(distances.values())[49:51])
    found = {pair[:2] for pair in index.pairs(db.engine, radius)}
    assert found == {pair for pair, distance in distances.items() if distance <= radius}


@pytest.mark.parametrize(
    "times",
    [
        ("2023-12-31", "2024-01-02", "2024-02-01"),
        ("12/31/2023", "01/02/2024", "02/01/2024"),
        ("31.12.23 9:00", "31.12.23 10:00", "01.01.24 8:00"),
        ("31-Dec-2023", "02-Jan-2024", "01-Feb-2024"),
        ("2024-10-27T02:30+02:00", "2024-10-27T02:10+01:00", "2024-10-27T03:00+01:00"),
        ("999", "1000", "1001"),
    ],
)
def test_steps_are_in_order_of_time_though_the_newest_comes_first(read, times):
    rows = [f"{time},{value}\n" for time, value in zip(times, (5, 7, 6), strict=True)]
    for ordered in (rows, rows[::-1]):
        assert read("date,v\n" + "".join(ordered), window=3) == [(0, times[0], [5, 7, 6])]


def test_dates_are_sorted_but_clocks_and_counters_may_start_again(read):
    assert read("date,v\n2024-01-02,7\n2024-01-03,6\n2024-01-01,5\n") == [(1, None, [5, 7, 6])]
    for times in (("23:00", "00:00", "01:00"), (9, 0, 1), ("2024-01-02", "2024-01-01", "2024-01-02")):
        assert read("time,v\n{},5\n{},7\n{},6\n".format(*times)) == [(1, None, [5, 7, 6])]


@pytest.mark.parametrize(
    "content",
    [
        "device_id,time,v\na,0,1\nb,1,5\na,2,2\nb,3,6\n",
        "id,v\na,1\nb,5\na,2\nb,6\n",
        "ticker,time,state,v\na,0,ok,1\nb,0,ok,5\na,1,late,2\nb,1,ok,6\n",
    ],
    ids=["times of their own", "no times", "other text"],
)
def test_the_rows_of_several_owners_are_not_one_series(read, content):
    assert read(content) == [(2, "a", [1, 2]), (3, "b", [5, 6])]


def test_a_repeated_row_does_not_merge_stacked_series(read):
    rows = "".join(f"{time},{town},{time}\n" for time in range(20) for town in "ab")
    found = read(f"time,town,v\n{rows}19,b,19\n")
    assert found == [(2, "a", [*range(20)]), (3, "b", [*range(20), 19])]


def test_a_column_that_numbers_stacked_series_is_no_channel(read):
    content = "unit,time,v\n1,0,3\n1,1,4\n2,0,5\n2,1,6\n"
    with pytest.raises(fmindex.InputError, match="--label unit"):
        read(content)
    assert read(content, label=("unit",)) == [(2, "1", [3, 4]), (4, "2", [5, 6])]


def test_times_count_though_another_label_is_chosen(read):
    content = "date,town,v\n2024-01-02,a,2\n2024-01-02,b,6\n2024-01-01,a,1\n2024-01-01,b,5\n"
    assert read(content, label=("town",)) == [(2, "a", [1, 2]), (3, "b", [5, 6])]


def test_a_second_clock_is_no_channel(read):
    assert read("time,seconds_elapsed,x,y\n170,0.1,1,2\n171,0.2,3,4\n") == [(1, None, [1, 2, 3, 4])]


def test_lines_with_one_comma_may_be_one_series(read):
    content = "21,5\n20,5\n22,5\n" * 2
    with pytest.raises(fmindex.InputError, match="--decimal ,"):
        read(content)
    assert read(content, decimal=",") == [(1, None, [21.5, 20.5, 22.5] * 2)]
    assert read(content, by_column=False)[0] == read(content.replace(",", ";"))[0] == (1, None, [21, 5])


def test_an_array_of_one_column_is_one_series(tmp_path):
    np.save(tmp_path / "a.npy", [[5], [7], [6]])
    [(_, batch)] = of_file(Recipe("series", form="vector"), tmp_path / "a.npy")
    assert np.array_equal(batch.values, [[5, 7, 6]])
