import shutil
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest

from system.history import DAYS, history_folder
from volflow.app.layout import ROOT
from workflow.runs import sample_days, volflow


@pytest.fixture(scope="session")
def daily(tmp_path_factory):
    """The whole graph on the sample's chains as a user's files, of which the last came a day later.

    It runs here with no executor and no conda, and is what the other routes must match.
    """
    folder = history_folder(tmp_path_factory.mktemp("local"))
    (market := folder / "data/sample").mkdir(parents=True)
    *earlier, last = sample_days(DAYS)
    pd.concat(earlier).to_csv(market / "earlier.csv", index=False)
    volflow(folder, "run", "--cores", "2")
    last.to_csv(market / "last.csv", index=False)
    return SimpleNamespace(folder=folder, output=volflow(folder, "run", "--cores", "2").stdout)


@pytest.fixture(scope="session")
def local(daily):
    return daily.folder


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository of the working tree."""
    folder = tmp_path_factory.mktemp("repository")
    ignored = shutil.ignore_patterns(".*", "__pycache__", "data", "results")
    shutil.copytree(ROOT, folder, ignore=ignored, dirs_exist_ok=True)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "--all"], ["commit", "--message", "test"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Installs volflow from a wheel or a URL, in a clean environment. Gives its `volflow`."""
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)

    def from_source(source):
        pip = [folder / "bin/pip", "--quiet"]
        subprocess.run([*pip, "uninstall", "--yes", "volflow"], check=True)
        wanted = ["--constraint", ROOT / "constraints.txt", f"volflow[slurm] @ {source}"]
        subprocess.run([*pip, "install", *wanted], check=True)
        return folder / "bin/volflow"

    return from_source
