import pandas as pd
import pytest
from tefspan import InputError
from tefspan.files.reading import read_table
from tefspan.files.table import moments, periods


def periods_of(*cells):
    return list(periods(read_table(pd.DataFrame({"day": cells})), "day"))


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-31T23:30:00-05:00", "2024/3/31", "Mar 31, 2024", "31 March 2024, 9:00 AM", "31-Mar-24"),
        *("Sun Mar 31 23:30:00 +0000 2024", "Sun, 31 Mar 2024 23:30:00 GMT", "20240331", "20240331T233000Z"),
        *("20240331233000", "2024年3月31日", "2024年03月31日 23:30", "2024년 3월 31일", "3/31/2024 10:00 PM"),
        *("31.03.2024", "3/31/24", "1711890000", "1711890000123", 1711890000.5, pd.Timestamp("2024-03-31")),
    ],
)
def test_every_unambiguous_date_reads(cell):
    assert periods_of(cell) == ["2024-03-31"]


def test_unix_times(inputs):
    posts = read_table(inputs / "reddit.jsonl", ["text"], {"text": "body"})
    assert periods(posts, "created_utc").to_dict() == {1: "2024-03-01", 2: "2024-03-02", 3: "2024-03-03"}


def test_one_date_settles_the_order_of_the_others():
    assert periods_of("01/02/2024", "31/03/2024") == ["2024-02-01", "2024-03-31"]
    assert periods_of("01/02/2024", "03/31/2024") == ["2024-01-02", "2024-03-31"]


def test_a_period_is_no_finer_than_the_dates_or_than_a_table_can_show():
    assert periods_of("March 2024", "2024-04-02", "5/2024", "NA") == [
        "2024-03",
        "2024-04",
        "2024-05",
        "no date",
    ]
    assert periods_of("2023", "2024-05") == ["2023", "2024"]
    assert periods_of(*pd.date_range("2024-01-01", periods=61))[-2:] == ["2024-02", "2024-03"]
    assert periods_of("") == ["no date"]


@pytest.mark.parametrize(
    "cell",
    [
        "01/02/2024",
        "2024-13-01",
        "spring",
        "wave 2 2024",
        "45 days ago",
        "13. lokakuuta 2026",
        "March 31",
        "Mar-24",
        "45382",
        "12",
    ],
)
def test_a_date_is_never_guessed(cell):
    with pytest.raises(InputError, match="row 1: .* not a date"):
        periods_of("2024", cell)


def test_all_bad_dates_are_reported_together():
    with pytest.raises(InputError, match="(?s)row 1: '03/31/2024'.*order of the others.*row 2: 'soon'"):
        periods_of("31/03/2024", "03/31/2024", "soon")


@pytest.mark.parametrize(
    ("cell", "day"),
    [
        ("March 3, 2026 Tuesday 9:15 AM GMT", "2026-03-03"),
        ("March 4, 2026, Wednesday, Late Edition", "2026-03-04"),
        ("Montag 2. März 2026", "2026-03-02"),
        ("13. Oktober 2026", "2026-10-13"),
        ("2 de marzo de 2026", "2026-03-02"),
        ("lundi 7 décembre 2026", "2026-12-07"),
        ("Sept. 5, 2026", "2026-09-05"),
        ("2026-03-02T23:30:00.123456789+00:00", "2026-03-02"),
    ],
)
def test_a_newspapers_date_reads(cell, day):
    assert periods_of(cell) == [day]


def test_a_rare_coarse_date_does_not_coarsen_the_rest():
    with pytest.warns(UserWarning, match="row 6: 'day' gives no day"):
        assert periods_of(*["2026-01-05", "2026-02-05"] * 3, "2026")[-2:] == ["2026-02-05", "no date"]


def test_moments_sort_in_order_of_time():
    cells = [
        "",
        "2 March 2026 12:05 AM",
        "2026/03/02 9:15:07 am GMT+1",
        "2026-03-02T12:00",
        "2 March 2026 1:00 PM",
    ]
    found = moments(read_table(pd.DataFrame({"day": cells})), "day")
    assert found == sorted(set(found)) and found[2] == (2026, 3, 2, 9, 15, 7)
