"""Which edit reruns which rules. Code is edited in a copy of the workflow, as after a reinstall."""

import os
import shutil

import pandas as pd
import pytest

from volflow.app.layout import ROOT
from workflow.runs import assert_same_results, rules_in, tiny_folder, volflow

PAGE, MANIFEST = {"assemble_report"}, {"write_manifest"}
ENDS = PAGE | MANIFEST
SURROGATES = {"train_surrogate", "score_surrogates"} | ENDS
FITS = {
    "calibrate_heston",
    "publish_fits",
    "draw_calibrations",
    "draw_explorer",
    "choose_domain",
    "compare_smile_models",
    "draw_surfaces",
    "score_surrogates",
}

CODE_EDITS = {
    "nothing": (None, "", set()),
    "a comment": ("workflow/volflow/pricing/heston_adi.py", "# a remark", set()),
    "a kernel": (
        "workflow/volflow/pricing/heston_adi.py",
        "EDIT = 1",
        {"label_contracts", "check_exact_pricers"} | SURROGATES,
    ),
    "a plot": ("workflow/volflow/report/calibrations.py", "EDIT = 1", {"draw_calibrations"} | ENDS),
    "a script": ("scripts/draw_quotes.py", "EDIT = 1", {"draw_quotes"} | ENDS),
    "a template": ("workflow/volflow/report/templates/page.css", "p {}", PAGE),
}
CONFIG_EDITS = {
    "report={explorer_days: 3}": {"draw_explorer"} | ENDS,
    "heston={quotes: {min_days: 10}}": FITS | ENDS,
    "surrogates={sizes: {quick: {asian: {training: {steps: 70}}}}}": SURROGATES,
    "surrogates={sizes: {full: {mesh_level: 8}}}": MANIFEST,
    "pricers={market_quotes: 11}": {"check_market_prices"} | ENDS,
    "rates={sizes: {quick: {hedge_paths: 128}}}": {
        "hedge_rates_product",
        "collect_rates_scores",
        "draw_rates",
    }
    | ENDS,
    "iv_networks={quick: {steps: 60}}": {"train_iv_networks", "score_iv_networks"} | ENDS,
}


def stale(folder, *arguments, **environment):
    return rules_in(
        volflow(folder, "run", "--dry-run", "--cores", "2", *arguments, **environment).stdout
    )


@pytest.mark.parametrize("edit", CODE_EDITS)
def test_code_edits(edit, finished, tmp_path):
    for name in ("workflow", "scripts", "envs", "profiles"):
        shutil.copytree(ROOT / name, tmp_path / name, copy_function=shutil.copy)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    path, line, expected = CODE_EDITS[edit]
    if path:
        (tmp_path / path).write_text(f"{(tmp_path / path).read_text()}\n{line}\n")
    assert stale(finished, PYTHONPATH=str(tmp_path / "workflow")) == expected


@pytest.mark.parametrize("edit", CONFIG_EDITS)
def test_config_edits(edit, finished, tmp_path):
    (tmp_path / "edit.yaml").write_text(edit.replace("=", ": ", 1))
    assert stale(finished, "--configfile", tmp_path / "edit.yaml") == CONFIG_EDITS[edit]


def test_results_without_their_history_are_not_taken_as_current(finished, tmp_path):
    shutil.copytree(finished / "results", tiny_folder(tmp_path) / "results")
    assert {"simulate_sample", "compare_pricers", "sample_rates_case"} <= stale(tmp_path)


def test_data_edits(finished, tmp_path):
    chains = pd.read_csv(finished / "results/markets/sample/simulated_chains.csv.gz", dtype=str)
    date = next(name for name in chains if "date" in name.lower())
    days = [rows for _, rows in chains.groupby(pd.to_datetime(chains[date], errors="coerce"))]
    folder = tiny_folder(tmp_path / "daily")
    files = {name: folder / "data/spx é.v2" / f"{name}.csv" for name in ("old", "recent", "new")}
    files["old"].parent.mkdir(parents=True)

    def months_refitted(where=folder):
        output = volflow(where, "run", "--cores", "2", "calibrations").stdout
        return output.count("(Rule: calibrate_heston)")

    def fitted_days():
        return len(pd.read_parquet(folder / "results/markets/spx é.v2/heston.parquet"))

    days[0].to_csv(files["old"], index=False)
    days[-3].to_csv(files["recent"], index=False)
    assert (months_refitted(), fitted_days()) == (2, 2)

    days[-1].to_csv(files["new"], index=False)
    assert (months_refitted(), fitted_days()) == (1, 3)

    pd.concat(days[:2]).to_csv(files["old"], index=False)
    os.utime(files["old"], (0, 0))
    assert (months_refitted(), fitted_days()) == (1, 4)

    files["old"].unlink()
    assert (months_refitted(), fitted_days()) == (0, 2)

    afresh = tiny_folder(tmp_path / "afresh")
    shutil.copytree(folder / "data", afresh / "data")
    volflow(afresh, "run", "--cores", "1", "calibrations")
    assert_same_results(folder, afresh)

    shutil.copytree(files["old"].parent, folder / "data/other")
    planned = volflow(folder, "run", "--dry-run", "--cores", "2", "calibrations").stdout
    assert "market=other" in planned
    assert "market=spx" not in planned
