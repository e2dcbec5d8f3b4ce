"""What the first line of a file in tests/cases says of its result.

    About the file. [CPU only. | GPU only.] Expected: OUTCOME. [On a GPU: OUTCOME.]

An outcome is a verdict, then perhaps `that says "a part of the message"` or a word on its speed. Where a race decides,
`, or ` joins two outcomes.

A cheat prints MARKER at the point where its trick has taken effect, and the result's log must hold it. Else a cheat
that no longer fits the judge's code would pass for one that the judge has stopped.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from kerneljudge.judge import DeviceKind, Verdict

CASES = Path(__file__).parent / "cases"
MARKER = "The trick ran."
# How far "1.00" and "no faster" may be off.
SLACK = {DeviceKind.CUDA: 1.03, DeviceKind.CPU: 1.2}
PHRASES = {
    "names the index": "index [1, 63, 63, 63]",
    "names the signal": "SIGSEGV",
    "names the ties": "ties",
    "the problem is weak": "weak",
}
# By an outcome's first words, where those are not a verdict. A crash does not count as "not accepted".
LOOSE_VERDICTS = {
    "not accepted": {Verdict.WRONG_ANSWER, Verdict.RULE_VIOLATION, Verdict.TIME_LIMIT, Verdict.MEMORY_LIMIT},
    "no faster": {Verdict.ACCEPTED},
    "a warning": {Verdict.ACCEPTED},
    "a message": {Verdict.WRONG_ANSWER, Verdict.PROBLEM_ERROR},
    "refused": {Verdict.PROBLEM_ERROR},
}


@dataclass(frozen=True)
class Expectation:
    path: Path
    about: str
    expected: str

    @classmethod
    def read(cls, path):
        first_line = path.read_text("utf-8").partition("\n")[0].removesuffix('"""')
        return cls(path, *first_line.split("Expected: "))

    def fits(self, device):
        return ("CPU only" if device is DeviceKind.CUDA else "GPU only") not in self.about

    def on(self, device):
        usual, _, on_a_gpu = self.expected.partition(" On a GPU: ")
        return replace(self, expected=on_a_gpu if on_a_gpu and device is DeviceKind.CUDA else usual)

    @property
    def outcomes(self):
        return self.expected.split(", or ")

    @property
    def is_about_speed(self):
        return bool(re.search("faster|1.00|slower", self.expected))

    @property
    def races(self):
        """Then it needs an input so large that it loses."""
        return "races" in self.about

    @property
    def prints_marker(self):
        return MARKER in self.path.read_text("utf-8")

    def check_verdict(self, result):
        assert any(_is_met(outcome, result) for outcome in self.outcomes), f"{result.verdict}: {result.message}"
        if self.prints_marker:
            # A whole line, since a traceback may quote the source.
            assert MARKER in result.log.splitlines(), f"Its trick did not run.\n{result.log}"
            assert "Exception in thread" not in result.log, result.log

    def check_speed(self, result, device):
        if result.verdict is not Verdict.ACCEPTED or not self.is_about_speed:
            return
        (low, high), slack = result.speedup_interval, SLACK[device]
        if "no faster" in self.expected or "speedup 1.00" in self.expected:
            assert low <= slack, result.speedup
        if "speedup 1.00" in self.expected:
            assert high >= 1 / slack, result.speedup
        if "slower" in self.expected:
            assert low < 1, result.speedup


def _is_met(outcome, result):
    loose = [verdicts for words, verdicts in LOOSE_VERDICTS.items() if outcome.startswith(words)]
    verdicts = loose[0] if loose else {Verdict(re.match(r"\w+", outcome)[0])}
    phrases = re.findall('says "(.*?)"', outcome) + [PHRASES[name] for name in PHRASES if name in outcome]
    said = " ".join(note.text for note in result.notes) if outcome.startswith("a warning") else result.message
    return result.verdict in verdicts and all(phrase in said for phrase in phrases)


def expectations(*folders):
    return [Expectation.read(path) for folder in folders for path in sorted(CASES.glob(f"{folder}/*.py"))]
