"""The installed package, conda and Slurm give what a local run of the checkout gives."""

import os
import shutil
from pathlib import Path

from volflow.app.layout import DEFAULT_CONFIG, ROOT
from workflow.runs import TINY, assert_same_results, tables, tiny_folder, volflow

# Conda brings other builds of NumPy and torch, so what is trained or iterated may drift.
SETTLED = r"quotes/|implied_vols/|days|vix|heston\.parquet|textbook|exotics\.csv"


def test_the_installed_package_runs_on_one_core_to_the_same_results(installed, local, tmp_path):
    command = [installed / "volflow"]
    volflow(tmp_path, "init", command=command)
    assert (tmp_path / "config.yaml").read_text() == DEFAULT_CONFIG.read_text()
    volflow(tmp_path, "run", "--cores", "1", "--configfile", TINY, command=command)
    assert (tmp_path / "results/report.html").exists()
    assert_same_results(tmp_path, local, rtol=1e-5)


def test_slurm_with_conda_from_the_installed_package(installed, local, tmp_path):
    folder = tiny_folder(tmp_path)
    path = os.pathsep.join([str(installed), str(ROOT / ".venv/conda/condabin"), os.environ["PATH"]])
    arguments = ["run", "--sdm", "conda"]
    # First, since the cluster has no network.
    volflow(
        folder,
        *arguments,
        "--cores",
        "1",
        "--conda-create-envs-only",
        command=[installed / "volflow"],
        PATH=path,
    )

    cluster = [
        shutil.which("unshare"),
        "--net",
        "--mount",
        Path(__file__).with_name("with_slurm.sh"),
    ]
    arguments += [
        "--profile",
        "slurm",
        "--jobs",
        "4",
        "--slurm-status-command",
        "squeue",
        "--retries",
        "0",
    ]
    arguments += [
        "--slurm-init-seconds-before-status-checks",
        "2",
        "--seconds-between-status-checks",
        "2",
    ]
    output = volflow(
        folder, *arguments, command=[*cluster, installed / "volflow"], PATH=path
    ).stdout
    assert output.count("submitted with SLURM jobid") > 20
    assert (folder / "results/report.html").exists()
    assert tables(folder).keys() == tables(local).keys()
    assert_same_results(folder, local, rtol=1e-4, only=SETTLED)
