"""Where the workflow's own files are, in a checkout or an installed wheel, and the user's."""

from pathlib import Path

from volflow.core.sources import PACKAGE

_PACKAGED = PACKAGE / "_workflow"
ROOT = _PACKAGED if _PACKAGED.is_dir() else PACKAGE.parents[1]

SNAKEFILE = ROOT / "Snakefile"
DEFAULT_CONFIG = ROOT / "config.yaml"
PROFILES = ROOT / "profiles"
DEFAULT_PROFILE = PROFILES / "default"
SCRIPTS = ROOT / "scripts"
TEMPLATES = PACKAGE / "report" / "templates"

DATA = Path("data")
MARKET_RESULTS = Path("results/markets")
SAMPLE = "sample"
SAMPLE_CHAINS = MARKET_RESULTS / SAMPLE / "simulated_chains.csv.gz"
