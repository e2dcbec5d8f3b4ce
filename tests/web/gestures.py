"""What a person does in a tab."""


def press(tab, name):
    tab.locator("main").get_by_role("button", name=name, exact=True).click()


def follow(tab, name):
    tab.locator("main").get_by_role("link", name=name, exact=True).first.click()


def sign_in(tab, token):
    tab.get_by_label("Token").fill(token)
    press(tab, "Sign in")


def write(tab, text):
    tab.locator(".cm-content").click()
    tab.keyboard.press("Control+A")
    tab.keyboard.insert_text(text)


def choose(tab, label, name, content):
    tab.get_by_label(label, exact=True).set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
