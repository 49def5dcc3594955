"""The market rules under the real Snakemake."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

from market.synthetic import chain, save
from volflow.app.layout import DEFAULT_PROFILE, SNAKEFILE

REPLAYED_YAHOO = """
import sys

if "snakemake" not in sys.orig_argv:  # a job
    try:
        import pytest
        from market import replay
        from volflow.market.yahoo import fetch

        replay.isolate(pytest.MonkeyPatch(), "yfinance-cache")
        fetch.Connection = lambda: replay.Yahoo().connection
    except Exception as error:
        raise SystemExit(error)
"""


def snakemake(folder, *arguments, **environment):
    command = [sys.executable, "-m", "snakemake", "-s", SNAKEFILE, "--cores", "1"]
    command += ["--workflow-profile", DEFAULT_PROFILE, *arguments]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    return done.returncode, done.stderr


def test_a_new_day_reruns_its_month_and_a_month_that_is_gone_is_pruned(tmp_path):
    data, results = tmp_path / "data" / "my ^spx", tmp_path / "results" / "markets" / "my ^spx"
    days = [("2024-01-31", 4900), ("2024-02-29", 4950), ("2024-03-14", 5000), ("2024-03-15", 5050)]
    for date, spot in days[:3]:
        save(data, chain(date, spot=spot), f"{date}.csv")
    assert snakemake(tmp_path, "vols")[0] == 0

    save(data, chain(days[3][0], spot=days[3][1]), "new.csv")
    (data / "2024-01-31.csv").unlink()
    status, log = snakemake(tmp_path, "vols")
    assert (status, log.count("(Rule: clean_quotes)"), log.count("(Rule: imply_vols)")) == (0, 1, 1)
    for folder in ("quotes", "implied_vols"):
        assert sorted(path.stem for path in (results / folder).glob("*.parquet")) == [
            "2024-02",
            "2024-03",
        ]
    assert len(list((results / ".work" / "months").iterdir())) == 2
    assert pd.read_parquet(results / "days.parquet")["spot"].tolist() == [4950, 5000, 5050]
    assert pd.read_parquet(results / "cleaning.parquet")["count"].sum() == 3 * len(chain())
    assert "Nothing to be done" in snakemake(tmp_path, "vols")[1]


def test_fetch_adds_a_snapshot_each_time_whatever_else_is_in_data(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(REPLAYED_YAHOO)
    save(tmp_path / "data", chain(), "stray.csv")
    environment = {
        "PYTHONPATH": os.pathsep.join(map(str, [tmp_path, Path(__file__).parents[1]])),
        # Should the replay ever fail to load, yfinance must find no way out.
        **dict.fromkeys(["http_proxy", "https_proxy", "all_proxy"], "unusable://"),
        **dict.fromkeys(["no_proxy", "NO_PROXY"], ""),
    }
    for options in ([], ["--forceall"]):
        status, log = snakemake(
            tmp_path, "fetch", *options, "--config", "ticker=xyz", **environment
        )
        assert status == 0, log
        assert "XYZ: saved 126 quotes of 3 expiries" in log
    assert len(list((tmp_path / "data" / "XYZ").iterdir())) == 2
