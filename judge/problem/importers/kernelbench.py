"""KernelBench: one Python file for each problem, in a folder for each level."""

import re
from pathlib import Path

from kerneljudge.judge.files import read_file
from kerneljudge.judge.problem.authoring import Draft, statements, toml_value
from kerneljudge.judge.problem.importers import Importer
from kerneljudge.judge.problem.loading import problem_from_upload, slugify
from kerneljudge.judge.problem.model import MANIFEST


class KernelBench(Importer):
    order = 100

    def recognizes(self, path: Path) -> bool:
        return path.suffix == ".py" and path.is_file()

    def draft(self, path: Path) -> Draft:
        # KernelBench numbers each level from 1.
        level = [path.parent.name] if re.fullmatch(r"level\d+", path.parent.name) else []
        slug = slugify("-".join([*level, path.stem]))
        bare = problem_from_upload(slug, path.name, read_file(path))
        title = " ".join(re.sub(r"^\d+_", "", path.stem).replace("_", " ").split())[:200] or slug
        manifest = f"title = {toml_value(title)}\nreference = {toml_value(bare.reference)}\n"
        if level:
            manifest += f"tags = {toml_value(['kernelbench', *level])}\n"
        return Draft(slug, {MANIFEST: manifest.encode(), **bare.files, **statements(bare.files[bare.reference])})


IMPORTER = KernelBench()
