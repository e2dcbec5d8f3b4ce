"""The public part of a problem, as a folder that `kerneljudge judge` takes."""

import tomllib
from typing import Any

import tomli_w

from kerneljudge.judge.conventions import starters
from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.problem.model import MANIFEST, Problem


def practice_files(problem: Problem) -> dict[str, bytes]:
    """Each file is named here, so that whatever else an organizer keeps in the folder stays private."""
    texts = {f"statement.{language}.md": text for language, text in problem.illustrated_statements().items()}
    texts |= {f"starters/{name}": code for name, code in starters(problem).items()}
    texts[MANIFEST] = tomli_w.dumps(_public_manifest(problem))
    return {name: text.encode() for name, text in texts.items()} | {problem.reference: problem.files[problem.reference]}


def _public_manifest(problem: Problem) -> dict[str, Any]:
    """Written anew, since a comment may tell of a hidden case."""
    manifest = tomllib.loads(problem.files.get(MANIFEST, b"").decode())
    manifest["reference"] = problem.reference
    public = [case for case in manifest.pop("cases", []) if not case.get("hidden")]
    if not public:
        # The reference's own sizes are used, and a formula may need those of a case.
        return {key: value for key, value in manifest.items() if key != "work"}
    for kind in DeviceKind:
        on_device = [case for case in public if kind in case.get("devices", list(DeviceKind))]
        if not any(case.get("timed", True) for case in on_device):
            for case in on_device:
                case["timed"] = True
    return manifest | {"cases": public}
