"""A class list, renaming and deleting, by the pages and by the commands."""

import html
import re
from urllib.parse import unquote

from click.testing import CliRunner

from kerneljudge.cli.main import main
from kerneljudge.contest.accounts import sign_in
from tests.web.conftest import pages_of
from tests.web.reader import Reader, text_of

CLASS = "名单\r\n学号\t姓名\r\n007\t张三\r\n".encode("utf-16")


def test_by_the_pages(one_world):
    world, address = one_world, "/manage/contests/cup/class-list"
    world.admin.create_contest(private=True)
    world.configure(private=True)
    admin = Reader(
        pages_of(world.site), cookies={"kj_session": sign_in.sign_in_with_token(world.site, world.admin.token).token}
    )
    preview = admin.fill_in(admin.get(address), address, files={"file": ("名单.txt", CLASS)})
    assert "张三 007 张三 New account" in text_of(preview)
    done = admin.fill_in(preview, address)
    assert admin.fill_in(preview, address).text == done.text, "a reload must not lose the links"
    link = unquote(html.unescape(re.search(r'href="data:text/csv[^"]+', done.text)[0])).split(",")[-1].strip()

    student = Reader(pages_of(world.site))
    assert "Your user name is 张三." in text_of(page := student.get(link))
    assert student.fill_in(page, "/reset-password", password="long enough").url.path == "/contests/cup"
    assert "This link has been used" in student.get(link).text
    assert ["007" in text_of(each.get("/contests/cup/entrants")) for each in (admin, student)] == [True, False]

    address = "/manage/cleanup/problems/tanh"
    assert "whose standings may change: cup." in text_of(page := admin.get(address))
    assert admin.fill_in(page, f"{address}/delete", typed_name="tan").status_code == 422
    assert admin.fill_in(page, f"{address}/rename", to="lab").url.path == "/problems/lab"
    address = "/manage/cleanup/contests/cup"
    assert "Deleted." in admin.fill_in(admin.get(address), f"{address}/delete", typed_name="cup").text
    assert world.admin.get("/contests") == []


def test_by_the_commands(one_world, tmp_path, monkeypatch):
    world = one_world
    world.configure(private=True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "class.txt").write_bytes(CLASS)
    with world.served() as url:
        runner = CliRunner(
            env={"XDG_CONFIG_HOME": str(tmp_path), "KERNELJUDGE_SERVER": url, "KERNELJUDGE_TOKEN": world.admin.token}
        )

        def run(command, answer=None):
            return runner.invoke(main, command, input=answer, catch_exceptions=False).output

        assert "as admin" in run(f"login {url}/contests --token {world.admin.token}")
        run("contest create cup tanh --private --standings pseudonyms")
        run("contest privacy cup --standings own_row")
        assert [world.admin.get("/contests/cup")[key] for key in ("private", "standings_shown")] == [True, "own_row"]
        assert "New account 1" in run("contest import cup class.txt", "n")
        assert "cannot be written" in run("contest import cup class.txt --yes --to class.txt")
        assert world.admin.get("/contests/cup/entrants") == []
        run("contest import cup class.txt", "y")
        assert f"'007,张三,张三,{url}/reset-password?code=" in (tmp_path / "cup-links.csv").read_text("utf-8-sig")
        assert "nothing to change" in run("contest import cup class.txt --yes")
        run("contest import cup class.txt --yes --renew-links")
        assert sorted(each.name for each in tmp_path.glob("*.csv")) == ["cup-links-2.csv", "cup-links.csv"]

        assert "张三 is now called 张珊." in run("rename user 张三 张珊 --yes")
        for refusing in (("delete user 张珊 --dry-run --yes",), ("delete user 张珊", "n")):
            assert "may change: cup." in run(*refusing)
        run("delete user 张珊", "y")
        world.admin.get("/users/张珊", 404)
