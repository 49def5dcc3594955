import re
import subprocess
import sys

import pytest
import yaml

import volflow
from volflow.app.layout import DEFAULT_CONFIG, ROOT, SNAKEFILE

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def named_in(page):
    return set(re.findall(r"`(\w+)`", (ROOT / "docs" / page).read_text()))


def test_the_api_examples_run():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(examples) >= 3
    subprocess.run([sys.executable, "-c", "\n".join(examples)], check=True)


def test_every_public_name_is_documented_and_loads():
    text = (ROOT / "docs/python.md").read_text()
    assert [
        name for name in volflow.__all__ if name not in text or not getattr(volflow, name)
    ] == []


def test_every_setting_and_target_is_documented():
    targets = re.findall(r"^rule (\w+):", SNAKEFILE.read_text(), re.MULTILINE)
    assert {*yaml.safe_load(DEFAULT_CONFIG.read_text()), *targets} <= named_in("configuration.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
