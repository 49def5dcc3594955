import subprocess
import sys

import pytest

from volflow.app.layout import ROOT
from workflow.runs import tiny_folder, volflow


@pytest.fixture(scope="session")
def local(tmp_path_factory):
    """The tiny graph, run here with no executor and no conda: what the other routes must match."""
    folder = tiny_folder(tmp_path_factory.mktemp("local"))
    volflow(folder, "run", "--cores", "2")
    return folder


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The `bin` of a clean environment, with a wheel built from the last commit's git URL."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    pip = [folder / "venv/bin/pip", "--quiet"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--wheel-dir", folder, f"git+{ROOT.as_uri()}"], check=True
    )
    (wheel,) = folder.glob("volflow-*.whl")
    subprocess.run(
        [*pip, "install", "--constraint", ROOT / "constraints.txt", f"{wheel}[slurm]"], check=True
    )
    return folder / "venv/bin"
