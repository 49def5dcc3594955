import pandas as pd
import pytest

from volflow.report.quotes import add_cleaning
from volflow.report.section import Section


@pytest.mark.parametrize(
    ("unusable", "sentence"),
    [
        (None, "Of the 1,200 quotes of 2024-03-05, 900 have an implied vol."),
        ("no_market", "The latest day, 2024-03-05, could not be used: no market."),
    ],
)
def test_the_first_headline_is_the_state_of_the_latest_day(unusable, sentence, tmp_path):
    days = pd.DataFrame(
        {
            "date": pd.to_datetime(["2024-03-04", "2024-03-05"]),
            "n_rows": [1000, 1200],
            "n_vols": [800, 900],
            "unusable": [None, unusable],
            "assumed": "",
            "missing_expiries": ["2024-03-15", ""],
        }
    )
    counts = pd.DataFrame({"drop_reason": [None, "no_bid"], "count": [1700, 500]})
    add_cleaning(section := Section(tmp_path, "Quotes"), days, counts)
    assert section.headlines[0] == sentence
    assert "77.3% were kept" in section.headlines[1]
    assert section.blocks[-1]["rows"] == [["2024-03-15", "1", "2024-03-04", "2024-03-04"]]
