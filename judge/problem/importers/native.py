"""A folder that is in kerneljudge's own format already."""

from pathlib import Path

from kerneljudge.judge.files import read_folder
from kerneljudge.judge.problem.authoring import Draft
from kerneljudge.judge.problem.importers import Importer
from kerneljudge.judge.problem.loading import slugify
from kerneljudge.judge.problem.model import MANIFEST


class Native(Importer):
    order = 0
    marker = MANIFEST

    def draft(self, path: Path) -> Draft:
        return Draft(slugify(path.name), read_folder(path))


IMPORTER = Native()
