"""The market rules under the real Snakemake."""

import os
import subprocess
import sys
from pathlib import Path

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
