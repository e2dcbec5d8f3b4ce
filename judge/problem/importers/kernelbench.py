"""KernelBench: one Python file for each problem, in a folder for each level."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from kerneljudge.judge.files import read_file
from kerneljudge.judge.problem.authoring import Draft, statements, toml_value
from kerneljudge.judge.problem.importers import Importer
from kerneljudge.judge.problem.loading import REQUIRED_NAMES, problem_from_upload, slugify
from kerneljudge.judge.problem.model import MANIFEST, ProblemError
from kerneljudge.judge.problem.outline import assignments, outline, parse_python
from kerneljudge.judge.text import say

_DROPOUT = re.compile(r"(?i)\w*(dropout(\dd)?|drop_?path|stochastic_?depth)|rrelu")
_DROPS_BY_DEFAULT = re.compile(r"Transformer(\w+Layer)?")


class KernelBench(Importer):
    order = 100

    def recognizes(self, path: Path) -> bool:
        return path.suffix == ".py" and path.is_file()

    def draft(self, path: Path) -> Draft:
        # KernelBench numbers each level from 1.
        level = [path.parent.name] if re.fullmatch(r"level\d+", path.parent.name) else []
        slug = slugify("-".join([*level, path.stem]))
        source = read_file(path)
        if outline(path.name, source).names.isdisjoint(REQUIRED_NAMES):
            lacks = say("$file does not define $names.", file=path.name, names=", ".join(REQUIRED_NAMES))
            raise ProblemError(say("$reason It is in no format that the judge knows.", reason=lacks))
        bare = problem_from_upload(slug, path.name, source)
        title = " ".join(re.sub(r"^\d+_", "", path.stem).replace("_", " ").split())[:200] or slug
        manifest = f"title = {toml_value(title)}\nreference = {toml_value(bare.reference)}\n"
        if level:
            manifest += f"tags = {toml_value(['kernelbench', *level])}\n"
        notes = []
        tree = parse_python(path.name, source)
        if any(_keeps_statistics(name, call) for name, call in _calls(tree)):
            if any(_may_drop(name, call, tree) for name, call in _calls(tree)):
                notes.append(say("Its dropout would make training mode random, so it is judged in eval mode."))
            else:
                # KernelBench never calls eval(), and kernels that are written for it leave these alone.
                manifest += 'training = true\nscratch = ["running_mean", "running_var"]\n'
        files = {MANIFEST: manifest.encode(), **bare.files, **statements(bare.files[bare.reference])}
        return Draft(slug, files, tuple(notes))


IMPORTER = KernelBench()


def _calls(tree: ast.Module) -> Iterator[tuple[str, ast.Call]]:
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
                yield name, node


def _keeps_statistics(name: str, call: ast.Call) -> bool:
    told = [each.value for each in call.keywords if each.arg == "track_running_stats"]
    if told:
        return isinstance(told[0], ast.Constant) and bool(told[0].value)
    return bool(re.fullmatch(r"BatchNorm\dd|SyncBatchNorm", name))


def _may_drop(name: str, call: ast.Call, tree: ast.Module) -> bool:
    keywords = {each.arg: each.value for each in call.keywords}
    if rate := keywords.get("dropout") or keywords.get("dropout_p"):
        return not _is_zero(rate, tree)
    if not _DROPOUT.fullmatch(name) or ast.unparse(call.func) == f"self.{name}":
        return bool(_DROPS_BY_DEFAULT.fullmatch(name))
    # A function takes the tensor first.
    rates = [*filter(None, [keywords.get("p")]), *call.args[name[0].islower() :]]
    return not (rates and _is_zero(rates[0], tree))


def _is_zero(rate: ast.expr, tree: ast.Module) -> bool:
    """A name is zero if the file sets a global of that name, and gives that name no other number anywhere."""
    if not isinstance(rate, ast.Name):
        return isinstance(rate, ast.Constant) and rate.value == 0
    is_global = any(name == rate.id for node in tree.body for name, _ in assignments(node))
    values = [value for node in ast.walk(tree) for name, value in assignments(node) if name == rate.id]
    return is_global and all(isinstance(value, ast.Constant) and value.value == 0 for value in values)
