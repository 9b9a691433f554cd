"""Dates and times are the same labels whichever library holds them."""

import datetime as dt
import pickle

import fourfold as ff
import numpy as np
import pytest
from checks import refused

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

# New York's clocks show 01:00 at both of the middle two.
HOURS = tuple(dt.datetime(2025, 11, 2, hour, tzinfo=dt.UTC) for hour in (4, 5, 6, 7))
DAYS = np.array(["2020-01-02", "NaT", "2020-01-01", "2020-01-02"], "M8[D]")
HOLDERS = {
    "pandas": pd.Series,
    "categorical": lambda values: pd.Series(values).astype("category"),
    "pandas on Arrow": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "Polars": pl.Series,
    "Arrow": pa.array,
    "Arrow dictionary": lambda values: pa.chunked_array([pa.array(values).dictionary_encode()]),
    "Arrow's list": lambda values: pa.array(values).to_pylist(),
    "list": list,
}


def by(keys):
    return ff.count([1] * len(keys), [1] * len(keys), by=keys, missing="drop")


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("unit", ["us", "ns"])
def test_the_hour_that_clocks_repeat_is_two_groups(holder, unit):
    local = pd.DatetimeIndex([*HOURS, None]).tz_convert("America/New_York").as_unit(unit)
    table = by(HOLDERS[holder](local))
    assert repr(table.labels) == repr(HOURS)
    assert table.total.tolist() == [1] * 4
    assert table[local[2]].total == 1
    assert ff.from_json(table.to_json()) == pickle.loads(pickle.dumps(table)) == table


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("kind", ["M8[ns]", "m8[ns]"])
def test_nanoseconds_are_kept_and_sort_among_microseconds(holder, kind):
    ticks = np.array([2000, 1001, 1000, 1002, 1001, "NaT"], kind)
    table = by(HOLDERS[holder](ticks)) + by(ticks)
    assert table.total.tolist() == [2, 4, 2, 2]
    assert [table[tick].total for tick in ticks[:3]] == [2, 4, 2]


@pytest.mark.parametrize(
    "days",
    [DAYS, DAYS.astype(">M8[D]"), pl.Series(DAYS), pa.array(DAYS), pa.array(DAYS).cast("date64")],
)
def test_days_are_dates(days):
    table = by(days)
    assert table.labels == (dt.date(2020, 1, 1), dt.date(2020, 1, 2))
    assert table.total.tolist() == [1, 2]


@pytest.mark.parametrize("holder", [list, pl.Series, pa.array])
def test_times_of_day(holder):
    times = [dt.time(23, 0, 0, 1), None, dt.time(6, 30)]
    assert by(holder(times)).labels == (times[2], times[0])


def test_dates_keep_their_places_in_any_layout():
    days = np.array([[1, 2, 3], [1, 1, 2]], "M8[D]")
    truth = np.asfortranarray([[1, 0, 0], [1, 1, 0]])
    assert ff.count(truth, truth, by=days).tp.tolist() == [3, 0, 0]
    assert ff.confusion(pd.DataFrame(days), days.astype("M8[s]")).accuracy == 1
    assert by(np.ma.array(days[0], mask=[0, 1, 0])).labels == tuple(days[0, ::2].tolist())
    assert by(days[0, :0]).labels == ()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (DAYS[:1], DAYS[:1].astype("M8[ns]")),
        ([HOURS[0]], [HOURS[0].replace(tzinfo=None)]),
        ([dt.timedelta(1)], [dt.date(1970, 1, 2)]),
    ],
)
def test_kinds_of_time_do_not_mix(first, second):
    for mixed in (
        lambda: ff.confusion(first, second),
        lambda: ff.confusion(first, first) + ff.confusion(second, second),
        lambda: ff.count(first, second, pos_label=first[0]),
        lambda: ff.compare_accuracy(first, first, second),
        lambda: by(first) + by(second),
        lambda: by([*first, *second]),
    ):
        with refused(TypeError, "never match"):
            mixed()


def test_times_that_would_merge_or_turn_into_numbers_are_refused():
    for keys in (
        pl.Series([1, 2]).cast(pl.Datetime("ns", "UTC")),
        pl.Series([1, 2]).cast(pl.Time),
        pa.array([1, 2], pa.time64("ns")),
        pd.to_datetime([1, 2], utc=True),
    ):
        with refused(TypeError, "by", "microseconds"):
            by(keys)
    with refused(TypeError, "by", "integers"):
        by(np.array(["12000-01-01"], "M8[D]"))
    with refused(TypeError, "y_pred", "not a number", row=0):
        ff.count([1], np.array([1], "m8[ns]"), threshold=1)
