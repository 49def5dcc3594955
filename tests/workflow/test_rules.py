"""What every rule must have, read from the rule files themselves."""

import re
import sys
from importlib.metadata import packages_distributions

import pytest
import yaml

from volflow.app.layout import ROOT
from volflow.core.sources import outside_imports

RULES = dict(
    block
    for path in (ROOT / "workflow/rules").glob("*.smk")
    for block in re.findall(
        r"^(?:rule|checkpoint) (\w+):\n((?:    .*\n)+)", path.read_text(), re.MULTILINE
    )
)
CONDA_NAMES = {"matplotlib-base": "matplotlib", "pytorch-cpu": "torch"}
BROUGHT_BY = {
    "numba": {"llvmlite"},
    "matplotlib": {"cycler"},
    "pandas": {"python-dateutil"},
    "pydantic": {"pydantic-core"},
    "yfinance": {"curl-cffi", "requests"},
}


def plain(name):
    return name.lower().replace("_", "-")


def test_every_script_has_a_rule_of_its_name():
    assert {path.stem for path in (ROOT / "scripts").glob("*.py")} == {
        re.search(r"scripts/(\w+)\.py", text)[1] for text in RULES.values()
    }


@pytest.mark.parametrize("name", RULES)
def test_a_rule_is_complete_and_its_environment_has_what_it_imports(name):
    text = RULES[name]
    for part in ("log:", "threads:", "mem_mb=memory(", "runtime=", "recipe="):
        assert part in text
    script = ROOT / re.search(r"scripts/\w+\.py", text)[0]
    assert "snakemake" not in script.read_text()  # so it cannot read the config unseen

    *conda, pip = yaml.safe_load((ROOT / re.search(r"envs/\w+\.yaml", text)[0]).read_text())[
        "dependencies"
    ]
    pins = [pin for pin in (*conda, *pip["pip"]) if pin != "pip"]
    assert all("=" in pin for pin in pins)
    present = {
        plain(CONDA_NAMES.get(package, package)) for package in (pin.split("=")[0] for pin in pins)
    }
    present = present.union(*(BROUGHT_BY.get(package, ()) for package in present))
    assert {
        module
        for module in outside_imports(script) - sys.stdlib_module_names
        if not present & DISTRIBUTIONS[module]
    } == set()


DISTRIBUTIONS = {
    module: set(map(plain, names)) for module, names in packages_distributions().items()
}
