"""The command line speaks the locale's language, and what a release has stored stays translated."""

import json
import re
from string import Formatter

import click
import pytest
from rich.cells import cell_len

from kerneljudge.cli.main import main
from kerneljudge.cli.speaking import CLICK_WORDS, LOCALE_VARIABLES
from kerneljudge.judge.result import Result, Verdict
from kerneljudge.judge.text import say
from kerneljudge.judge.translation import LANGUAGES
from tests.contest.world import accepted

CHINESE = {"LANGUAGE": "zh_CN"}
HAN = re.compile("[一-鿿]")


@pytest.mark.parametrize(
    ("locale", "chinese"),
    [
        ({"LANG": "zh_CN.UTF-8"}, True),
        ({"LANG": "en_US.UTF-8", "LC_MESSAGES": "zh_TW"}, True),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, False),
        ({"LC_ALL": "en_GB", "LANGUAGE": "ja:zh_CN:en"}, True),
        ({"LANG": "zh_CN.UTF-8", "LANGUAGE": ""}, True),
        ({"LANG": "de_DE.UTF-8"}, False),
    ],
)
def test_the_locale_chooses_the_language(run, locale, chinese):
    done = run("submit", env=dict.fromkeys(LOCALE_VARIABLES) | locale)
    assert done.exit_code == 2
    assert ("错误：缺少参数 'PROBLEM'" if chinese else "Error: Missing argument 'PROBLEM'") in done.output


def test_all_help_is_chinese_and_fits_the_terminal(run, monkeypatch):
    def paths(command, *path):
        yield path, command
        for name in command.list_commands(None) if isinstance(command, click.Group) else ():
            yield from paths(command.get_command(None, name), *path, name)

    for path, command in list(paths(main)):
        # Click keeps it, in the language of an earlier test.
        monkeypatch.setattr(command, "_help_option", None)
        output = run(*path, "--help", env=CHINESE, terminal_width=78).output
        texts = [*command.help.split("\n\n"), *(each.help for each in command.params if getattr(each, "help", None))]
        assert [text for text in texts if not HAN.search(text)] == [], path
        assert [line for line in output.splitlines()[1:] if cell_len(line) > 78] == [], path
        assert not re.search(r"(?m)^\s*[，。]|Usage|Options|Show this|default", output), path
    assert "Send SUBMISSION to" in run("submit", "--help").output


def test_results_and_refusals_are_chinese_and_json_is_not(one_world, url, run):
    ada = one_world.user("张伟")
    one_world.solve(one_world.user("bob"), 20)
    number = str(one_world.judge(ada.submit(), accepted(50, notes=(say("The check was cancelled."),))))
    server = {"KERNELJUDGE_SERVER": url, "KERNELJUDGE_TOKEN": ada.token}
    told = run("result", number, env=server | CHINESE).output
    assert all(words in told for words in ("通过", "加速比", "提示：检查已取消"))
    as_json = [run("result", number, "--json", env=server | more).stdout for more in (CHINESE, {})]
    assert as_json[0] == as_json[1]
    assert json.loads(as_json[0])["message"] == "Accepted."
    refused = run("leaderboard", "tan", env=server | CHINESE)
    assert (refused.exit_code, refused.stderr) == (2, "错误：题目不存在。是否想找 tanh？\n")
    table = run("leaderboard", "tanh", env=server | CHINESE).stdout.splitlines()[1:4]
    assert len({cell_len(re.match(".*(加速比|×)", line)[0]) for line in table}) == 1


def test_clicks_words_ask_for_no_value_that_click_does_not_give():
    chinese = LANGUAGES["zh"]
    for words in CLICK_WORDS:
        wanted, told = ({part[1] for part in Formatter().parse(each)} for each in (words, chinese.plain(words)))
        assert told <= wanted | {None}


def test_a_result_of_the_release_is_translated_though_its_sentence_is_no_longer_said():
    template = "$file called exit() before it had defined ModelNew."
    sentence = {"text": template.replace("$file", "a.py"), "template": template, "values": {"file": "a.py"}}
    stored = Result.from_dict({"verdict": Verdict.RUNTIME_ERROR, "message": "", "explanation": [sentence]})
    assert re.fullmatch(r"a\.py.*[一-鿿].*。", LANGUAGES["zh"].tell(stored.explanation[0]))
