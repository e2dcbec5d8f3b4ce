"""A browser without the browser."""

import html
import re
from html.parser import HTMLParser

from fastapi.testclient import TestClient


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class Form(HTMLParser):
    """What a browser would send of the first form of a page that has this action."""

    def __init__(self, page, action):
        super().__init__()
        self.fields, self._select, self._before, self._area = {}, None, [], None
        self.feed(re.search(rf'<form method="post" action="{re.escape(action)}".*?</form>', page, re.S)[0])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "input" and given.get("type") != "file" and (given.get("type") != "checkbox" or "checked" in given):
            self.fields.setdefault(given["name"], []).append(given["value"])
        elif tag == "select":
            self._select, self._before = given["name"], self.fields.get(given["name"], [])
        elif tag == "option" and ("selected" in given or self.fields.get(self._select, []) == self._before):
            self.fields[self._select] = [*self._before, given["value"]]
        elif tag == "textarea":
            self._area = given["name"]

    def handle_data(self, data):
        if self._area:
            self.fields[self._area], self._area = [re.sub(r"\r?\n", "\r\n", data[1:])], None


class Reader(TestClient):
    def send_form(self, action, origin="/guide", files=None, **fields):
        token = re.search(r'name="form_token" value="(\w+)"', self.get("/guide").text)[1]
        return self.post(action, data={"form_token": token, "origin": origin, **fields}, files=files)

    def fill_in(self, page, action, files=None, **fields):
        """Sends a form as the page has it, with some fields changed."""
        return self.post(action, data=Form(page.text, action).fields | fields, files=files)

    @property
    def name(self):
        found = re.search(r'aria-label="Account: ([^"]+)"', self.get("/guide").text)
        return found and found[1]
