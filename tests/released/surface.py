"""Lists what a checkout offers to programs. At a release: `python tests/released/surface.py > tests/released/TAG.txt`.

Each line is a kind, a name and the words that go with it: a function's parameters, or a command's options.
A name that starts with a colon belongs to the module above it.
"""

import ast
from pathlib import Path

import click
from fastapi import FastAPI

PACKAGES = ("api", "cli", "contest", "judge", "web", "worker")


def python_names(root):
    for path in sorted(path for package in PACKAGES for path in (root / package).rglob("*.py")):
        if "migrations" not in path.parts:
            module = ".".join(("kerneljudge", *path.relative_to(root).with_suffix("").parts)).removesuffix(".__init__")
            yield ("module", module)
            yield from _defined(":", ast.parse(path.read_bytes()).body)


def _defined(prefix, body):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and _is_offered(node.name):
            names = [*(f"/{each.arg}" for each in node.args.posonlyargs), *(each.arg for each in node.args.args)]
            positional = [name for name in names if name.lstrip("/") not in ("self", "cls")]
            defaults = len(node.args.defaults)
            marked = [name + "=" * (len(positional) - at <= defaults) for at, name in enumerate(positional)]
            pairs = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
            keywords = [f"*{each.arg}{'=' * bool(default)}" for each, default in pairs]
            yield ("function", prefix + node.name, *marked, *keywords)
        elif isinstance(node, ast.ClassDef) and _is_offered(node.name):
            yield ("value", prefix + node.name)
            yield from _defined(f"{prefix}{node.name}.", node.body)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = [each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)]
            names = ast.literal_eval(node.value) if names == ["__all__"] else names
            yield from (("value", prefix + name) for name in names if not name.startswith("_"))


def _is_offered(name):
    return name == "__init__" or not name.startswith("_")


def commands(command, name="kerneljudge"):
    yield ("command", name, *(word for each in command.params for word in (*each.opts, *each.secondary_opts)))
    if isinstance(command, click.Group):
        for each in command.list_commands(None):
            yield from commands(command.get_command(None, each), f"{name}/{each}")


def routes(app: FastAPI):
    for path, operations in app.openapi()["paths"].items():
        for method, operation in operations.items():
            yield ("route", f"{method.upper()}:{path}", *(each["name"] for each in operation.get("parameters", ())))
    for name, schema in app.openapi()["components"]["schemas"].items():
        yield ("schema", name, *schema.get("properties", ()))


def interfaces(site):
    from kerneljudge.api.app import create_app
    from kerneljudge.cli.main import main

    return [*commands(main), *routes(create_app(site))]


if __name__ == "__main__":
    import tempfile

    from kerneljudge.contest.settings import Settings
    from kerneljudge.contest.site import Site

    with tempfile.TemporaryDirectory() as folder:
        for line in (*python_names(Path.cwd()), *interfaces(Site(Settings(data=folder)))):
            print(*line)
