import pytest

from workflow.runs import tiny_folder, volflow


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A folder where the whole graph has run on the tiny config, the studies included."""
    folder = tiny_folder(tmp_path_factory.mktemp("tiny"))
    volflow(folder, "run", "--cores", "2", "all", "exotic_study", "surrogate_search")
    return folder
