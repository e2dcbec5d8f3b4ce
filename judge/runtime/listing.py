"""Runs in a sandbox with no GPU, for an importer whose collection computes its cases."""

import json
from pathlib import Path

from kerneljudge.judge.problem.importers import LISTING_FILE, LISTING_SCRIPT
from kerneljudge.judge.runtime.reference import load_reference


def main() -> None:
    try:
        module = load_reference(LISTING_SCRIPT, Path(LISTING_SCRIPT).read_bytes())
        answer = json.dumps({"found": module.list_cases()})
    except Exception as error:
        answer = json.dumps({"error": f"{type(error).__name__}: {error}"})
    Path(LISTING_FILE).write_text(answer)
