"""Filling in a page's form and sending it, as a browser would."""

import html
import re
from html.parser import HTMLParser


class _Form(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.action, self.fields, self._textarea, self._select = "", {}, None, None
        self.feed(source)

    def handle_starttag(self, tag, pairs):
        given = dict(pairs)
        if tag == "form":
            self.action = given["action"]
        elif tag == "textarea":
            self._textarea = given["name"]
        elif tag == "select":
            self._select = given["name"]
        elif tag == "option" and (self._select not in self.fields or "selected" in given):
            self.fields[self._select] = given.get("value", "")
        elif tag == "input" and (
            given.get("type") not in ("checkbox", "radio") or "checked" in given
        ):
            self.fields[given["name"]] = given.get("value", "on")

    def handle_data(self, text):
        if self._textarea:
            self.fields[self._textarea], self._textarea = text.removeprefix("\n"), None


def _with_button(page, action):
    forms = re.findall(r"<form.*?</form>", page.text, re.DOTALL)
    return _Form(next(form for form in forms if f'name="do" value="{action}"' in form))


def values(page, action):
    """What the first form with this button holds."""
    return _with_button(page, action).fields


def send(http, page, action, /, **typed):
    form = _with_button(page, action)
    return http.post(page.url.join(form.action), data=form.fields | typed | {"do": action})


def words(source):
    return " ".join(html.unescape(re.sub("<[^>]+>", "", source)).split())


def alert(page):
    return words(" ".join(re.findall(r'role="alert">(.*?)</div>', page.text, re.DOTALL)))
