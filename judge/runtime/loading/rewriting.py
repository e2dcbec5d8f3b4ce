"""Two changes that let a file which builds an extension run here as it does at home. Lines keep their numbers."""

import ast
import builtins
import re
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType

from kerneljudge.judge.runtime.loading.errors import BuildMissing

_BUILD_MISSING = "__kerneljudge_build_missing__"


def compile_source(path: Path, scratch: Path, *, builds: bool) -> CodeType:
    source = path.read_bytes()
    if not builds:
        return compile(source, path, "exec", dont_inherit=True)
    tree = ast.parse(source, path)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and re.fullmatch(r"/tmp(/.*)?", node.value):
            # Some files write their sources there. A sandbox has no /tmp, so they get one in the scratch folder.
            (scratch / "tmp").mkdir(exist_ok=True)
            node.value = f"{scratch}{node.value}"
        elif isinstance(node, ast.Try) and any(map(_catches_everything, node.handlers)):
            _let_missing_build_pass(node)
    return compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)


def rewrite_imports(root: Path, scratch: Path) -> None:
    """The other files of a zip get the same changes."""

    class Loader(SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType:
            return compile_source(Path(self.path), scratch, builds=True)

    def finder_for(folder: str) -> FileFinder:
        if not Path(folder).resolve().is_relative_to(root):
            raise ImportError(folder)
        return FileFinder(folder, (ExtensionFileLoader, EXTENSION_SUFFIXES), (Loader, [".py"]))

    sys.path_hooks.insert(0, finder_for)


def _catches_everything(handler: ast.ExceptHandler) -> bool:
    return handler.type is None or "BaseException" in ast.unparse(handler.type)


def _let_missing_build_pass(statement: ast.Try) -> None:
    """A bare `except:` would take a build that is yet to be made for one that failed, and fall back for good."""
    vars(builtins)[_BUILD_MISSING] = BuildMissing
    passing = ast.ExceptHandler(ast.Name(_BUILD_MISSING, ast.Load()), None, [ast.Raise(None, None)])
    statement.handlers.insert(0, passing)
