"""Reading a collection's JSON and YAML, and writing our manifest."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec
import tomli_w
import yaml

from kerneljudge.judge.problem.model import MANIFEST, Difficulty, ProblemError
from kerneljudge.judge.text import Text, say

T = TypeVar("T")

MAX_YAML_BYTES = 256 << 10
MAX_CASES = 64
# Of a case that the emulator gets through in seconds: the elements of its tensors, or else its arithmetic.
EMULATED_ELEMENTS, EMULATED_FLOPS = 1 << 18, 1 << 22


def from_json(name: str, content: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(content.decode("utf-8-sig"), type=shape)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise _unreadable(name, error) from error


def from_yaml(name: str, content: bytes, shape: type[T]) -> T:
    if len(content) > MAX_YAML_BYTES:
        raise ProblemError(say("$file is too large: the limit is 256 KiB.", file=name))
    try:
        # Aliases would let a small file stand for a huge one.
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(content)):
            raise ValueError("aliases such as *name are not supported")
        return msgspec.convert(yaml.safe_load(content) or {}, shape)
    except (yaml.YAMLError, msgspec.DecodeError, ValueError, RecursionError) as error:
        raise _unreadable(name, error) from error


def _unreadable(name: str, error: Exception) -> ProblemError:
    return ProblemError(say("$file cannot be read: $reason.", file=name, reason=" ".join(str(error).split())[:300]))


def manifest_file(
    title: str, tags: Iterable[str], cases: Iterable[Mapping[str, Any]], difficulty: str = "", **keys: Any
) -> dict[str, bytes]:
    """Names are cut to the manifest's limits, and a case whose name is taken gets a number."""
    manifest = {"title": title[:200], "tags": list(dict.fromkeys(tag[:64] for tag in tags if tag))[:20]}
    if difficulty.lower() in list(Difficulty):
        manifest["difficulty"] = difficulty.lower()
    named: dict[str, Mapping[str, Any]] = {}
    for number, case in enumerate(cases, 1):
        name = case["name"][:58] or "case"
        named[f"{name} #{number}" if name in named else name] = case
    tables = [{**case, "name": name} for name, case in named.items()]
    return {MANIFEST: tomli_w.dumps(manifest | keys | {"cases": tables}).encode()}


def case_name(sizes: Mapping[str, object]) -> str:
    return " ".join(f"{name}={size}" for name, size in sizes.items()) or "default"


def too_many_cases() -> Text:
    return say("A problem has at most $limit cases, so some were left out.", limit=MAX_CASES)
