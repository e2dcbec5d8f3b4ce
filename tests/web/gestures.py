"""What a person does in a tab."""


def _click(target):
    """A page shows a moment before its script has run, and no person is quick enough to click then."""
    target.wait_for()
    target.page.wait_for_load_state("domcontentloaded")
    target.click()


def press(tab, name):
    _click(tab.locator("main").get_by_role("button", name=name, exact=True))


def follow(tab, name):
    _click(tab.locator("main").get_by_role("link", name=name, exact=True).first)


def sign_in(tab, token):
    tab.get_by_label("Token").fill(token)
    press(tab, "Sign in")


def write(tab, text):
    tab.locator(".cm-content").click()
    tab.keyboard.press("Control+A")
    tab.keyboard.insert_text(text)


def choose(tab, label, name, content):
    tab.get_by_label(label, exact=True).set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
