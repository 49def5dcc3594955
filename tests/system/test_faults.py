"""Kills, a full disk and a second run leave the data untouched and the results recoverable."""

import gzip
import os
import random
import signal
import subprocess
import time

import pytest

from workflow.runs import VOLFLOW, assert_same_results, tables, tiny_folder, volflow

TARGETS = ["--cores", "2", "calibrations", "surfaces"]


@pytest.fixture
def folder(local, tmp_path):
    """The sample's chains as a user's own file. Afterwards, it must be as it was."""
    chains = gzip.decompress(
        (local / "results/markets/sample/simulated_chains.csv.gz").read_bytes()
    )
    path = tiny_folder(tmp_path) / "data/sample/chains.csv"
    path.parent.mkdir(parents=True)
    path.write_bytes(chains)
    yield tmp_path
    assert [file.read_bytes() for file in path.parent.iterdir()] == [chains]
    assert {"heston.parquet", "grid.parquet"} <= {name.name for name in tables(tmp_path)}
    assert_same_results(tmp_path, local)


def start(folder, command):
    return subprocess.Popen(
        [*VOLFLOW, command, *TARGETS],
        cwd=folder,
        start_new_session=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for_a_job(process):
    return any(line.startswith("Execute ") for line in process.stderr)


def test_a_dozen_kills(folder):
    rng, kills = random.Random(0), 0
    while kills < 12:
        with start(folder, "resume") as process:
            if not wait_for_a_job(process):  # it got to the end between kills: begin again
                assert process.wait() == 0
                (folder / ".snakemake/volflow-history").unlink()
                continue
            time.sleep(rng.uniform(0, 5))
            os.killpg(process.pid, signal.SIGKILL)
            kills += 1
    volflow(folder, "resume", *TARGETS)


def test_a_full_disk(folder):
    results = folder / "results"
    results.mkdir()
    script = """
        mount -t tmpfs -o size=700k none results && ! "$@" > full.log 2>&1 &&
        mount -o remount,size=1g results && "$@" &&
        cp -a results kept
    """
    volflow(
        folder,
        "resume",
        *TARGETS,
        command=["unshare", "--mount", "sh", "-c", script, "sh", *VOLFLOW],
    )
    assert "No space left on device" in (folder / "full.log").read_text()
    (folder / "kept").replace(results)


def test_a_second_run_is_turned_away(folder):
    with start(folder, "run") as first:
        assert wait_for_a_job(first)
        second = volflow(folder, "run", *TARGETS, check=False)
        first.communicate()
    assert (first.returncode, second.returncode) == (0, 1)
    assert "cannot be locked" in second.stdout
