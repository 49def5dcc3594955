import os
import shutil
import subprocess
import sys

import pytest

from volflow.core.sources import PACKAGE
from volflow.core.tables import atomic_path

PRICE = "import volflow as v; print(v.black_price(1, forward=100, strike=90, t=1, vol=0.2))"


def test_the_kernel_cache_is_used_and_is_never_stale(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "volflow")
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path),
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
        "NUMBA_DEBUG_CACHE": "1",
    }

    def price():
        output = subprocess.check_output([sys.executable, "-c", PRICE], env=environment, text=True)
        return float(output.split()[-1]), "data saved" in output

    first, compiled = price()
    assert compiled
    assert price() == (first, False)

    callee = tmp_path / "volflow/numerics/normal.py"
    callee.write_text(callee.read_text().replace("1 / math.sqrt(2 * math.pi)", "0.5"))
    assert price()[0] != pytest.approx(first)


def test_importing_the_package_loads_nothing_heavy():
    code = (
        "import sys, volflow; print(*{'torch', 'matplotlib', 'numba', 'pandas'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "table.csv"
    target.write_text("old")

    def write():
        with atomic_path(target) as draft:
            draft.write_text("half")
            raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        write()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
