"""What every page in a browser must pass."""

import re
from pathlib import Path

from tests import needs
from tests.web.scene import MARKUP

AXE = Path(__file__).parents[2] / "frontend/node_modules/axe-core/axe.min.js"
# The serious and critical ones. The other rules are not run at all, nor is what passes described.
VIOLATIONS = """async () => {
    const grave = axe._audit.rules.filter((rule) => ["serious", "critical"].includes(rule.impact));
    const runOnly = grave.filter((rule) => rule.enabled && !rule.tags.includes("experimental")).map((rule) => rule.id);
    const { violations } = await axe.run({ runOnly, resultTypes: ["violations"], selectors: false, preload: false });
    return violations.map((found) => `${found.id}: ${found.nodes[0].html} ${found.nodes[0].failureSummary}`);
}"""
# All that a reader sees or hears, but for code and for what users wrote.
WORDS = """() => [...document.querySelectorAll("body *")]
    .filter((each) => !each.closest("[translate=no], [lang=en], .mono, code, kbd, pre, .listing, .cm-editor, .avatar"))
    .flatMap((each) => [
        ...[...each.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE).map((node) => node.data.trim()),
        ...["aria-label", "title", "placeholder", "data-confirm"].map((name) => each.getAttribute(name) ?? ""),
    ])"""
DESKTOP = {"width": 1280, "height": 720}
PHONE = {"width": 360, "height": 740}


def violations(tab):
    if not tab.evaluate("'axe' in window"):
        tab.evaluate(AXE.read_text() if AXE.exists() else needs.lacks("axe-core (npm ci --prefix frontend)"))
    return tab.evaluate(VIOLATIONS)


def faults_of(tab):
    yield from violations(tab)
    if tab.evaluate("document.documentElement.lang").startswith("zh"):
        yield from left_in_english(tab)
    tab.set_viewport_size(PHONE)
    if tab.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
        yield "is too wide"
    if re.search(r"groupnorm|standings|submissions/\d+$", tab.url):
        tab.emulate_media(color_scheme="dark")
        yield from violations(tab)
        tab.emulate_media(color_scheme="light")
    tab.set_viewport_size(DESKTOP)


def left_in_english(tab):
    technical = r"CUDA|Triton|PyTorch|API|CSV|JSON|GB/s|TFLOP/s|[\w-]*\.(py|cu|cpp|zip|toml|ptx|sass)"
    encodings = r"UTF-8|GBK|Big5|Shift JIS|EUC-KR|Windows-1252"
    names = "|".join([technical, "Python", encodings, "The Cup", "Zeros pass", re.escape(MARKUP)])
    for text in set(tab.evaluate(WORDS)):
        if re.search("[a-zA-Z]{3}", re.sub(names, "", text)) and not re.search("[\u4e00-\u9fff]", text):
            yield f"is in English: {text}"
