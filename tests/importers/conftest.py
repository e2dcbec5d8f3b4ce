import pytest

from kerneljudge.judge import Judge
from kerneljudge.judge.files import write_folder
from kerneljudge.judge.problem.importing import import_problems


@pytest.fixture(scope="session")
def judge(tmp_path_factory):
    with Judge("cpu", cache=tmp_path_factory.mktemp("cache")) as judge:
        yield judge


@pytest.fixture(scope="session")
def importing(tmp_path_factory):
    def imported(files):
        root = tmp_path_factory.mktemp("collection")
        write_folder(root, {name: text.encode() if isinstance(text, str) else text for name, text in files.items()})
        return import_problems(root, tmp_path_factory.mktemp("imported"))

    return imported
