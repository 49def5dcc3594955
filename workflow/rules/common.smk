# What every stage needs: the validated settings, and the means to tell what is stale.

from volflow.app.config.settings import load_settings
from volflow.app.reruns import history_marker, recipe
from volflow.app.resources import memory
from volflow.core.errors import VolflowError

try:
    SETTINGS = load_settings(config)
except VolflowError as error:
    raise WorkflowError(str(error)) from None

HISTORY = history_marker()


def figures(stage, market=None):
    """The folder of a stage's section. Its figures also go into `snakemake --report`."""
    folder = f"results/report/markets/{market}/{stage}" if market else f"results/report/{stage}"
    category = market or "Studies"
    return report(directory(folder), patterns=["{name}.png"], category=category, subcategory=stage)
