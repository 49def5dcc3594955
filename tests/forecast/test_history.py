import numpy as np
import pandas as pd
import pytest

from forecast.surface_histories import grid_of, history_of, random_walk
from volflow.forecast.history import History
from volflow.forecast.preparation import TooLittleHistoryError, build_history
from volflow.forecast.trading_days import calendar_of, day_numbers, days_ahead


def dates(*texts):
    return np.array(texts, "datetime64[D]")


def test_horizons_skip_weekends_and_holidays():
    days = dates("2024-03-27", "2024-03-28", "2024-04-01", "2024-04-05")  # the 29th is Good Friday
    assert day_numbers(days, "exchange").tolist() == [0, 1, 2, 6]
    assert day_numbers(days, "weekdays").tolist() == [0, 1, 3, 7]
    assert (days_ahead(days[1:2], 2, "exchange") == dates("2024-04-01", "2024-04-02")).all()


def test_a_surface_on_a_closed_day_is_a_day_of_its_own():
    days = dates("2024-04-05", "2024-04-06", "2024-04-08")
    assert day_numbers(days, "exchange").tolist() == [0, 1, 2]


@pytest.mark.parametrize(("frequency", "calendar"), [("B", "weekdays"), ("D", "every day")])
def test_a_market_that_is_open_on_holidays_has_its_own_calendar(frequency, calendar):
    days = pd.date_range("2024-01-02", periods=60, freq=frequency).to_numpy("datetime64[D]")
    assert calendar_of(days) == calendar


def test_outcomes_pair_only_days_that_were_observed():
    level = random_walk(200)
    grid = grid_of(level)
    history = build_history(grid[grid["date"].dt.day_of_week.isin([0, 2, 4])])
    outcomes = history.outcomes(5)[..., 0]
    for origin, day in enumerate(history.day[:-5]):
        for step in range(5):
            seen = day + step + 1 in history.day
            # The first day seen is the second of the grid.
            expected = level[day + step + 2] - level[day + 1] if seen else np.nan
            assert outcomes[origin, step] == pytest.approx(expected, nan_ok=True)


def test_a_missing_cell_moves_with_the_surface_and_is_not_an_outcome():
    grid = grid_of(random_walk(100))
    whole, holed = build_history(grid), build_history(grid.drop([4, 9 * 70 + 2, 9 * 71 + 2]))
    np.testing.assert_allclose(holed.log_vol, whole.log_vol)
    assert np.isnan(holed.outcomes(1)[69:72, 0, 2]).all()
    assert np.isnan(holed.outcomes(1)[:-1]).sum() == 4


def test_cells_are_chosen_by_the_early_quotes_alone():
    grid = grid_of(random_walk(300))
    grid["quoted"] = (grid["tenor_days"] < 91) | (grid["date"] > "2001-04-15")
    assert set(build_history(grid).tenor_days) == {14, 30}


def test_the_past_keeps_its_digest_until_a_month_ends():
    level = random_walk(130)
    june = [history_of(level[:days]) for days in (105, 125, 126)]
    assert [str(each.dates[-1]) for each in june] == ["2001-06-01", "2001-06-29", "2001-07-02"]
    first, last, next_month = (each.known().digest() for each in june)
    assert first == last != next_month
    level[50] += 0.01
    assert history_of(level[:125]).known().digest() != first


def test_a_history_comes_back_from_its_file(tmp_path):
    history = history_of(random_walk(100))
    history.save(tmp_path / "history.npz")
    loaded = History.load(tmp_path / "history.npz")
    assert (loaded.digest(), loaded.calendar) == (history.digest(), "exchange")


@pytest.mark.parametrize("days", [0, 3, 61])
def test_a_short_history_is_refused_with_its_length(days):
    with pytest.raises(TooLittleHistoryError, match=f"has {days} in all"):
        history_of(random_walk(days))


def test_a_grid_outside_the_quotes_is_refused():
    with pytest.raises(TooLittleHistoryError, match=r"surfaces\.grid"):
        build_history(grid_of(random_walk(100)).assign(quoted=False))
