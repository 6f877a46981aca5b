"""The console in the test's own process, used as a browser without JavaScript would use it."""

import re
from contextlib import contextmanager
from html import unescape

from bridge.config.schedule import read_schedule
from bridge.config.server import read_server
from bridge.config.values import Values
from bridge.operations.service import Service
from bridge.web.access import Access
from bridge.web.app import create_app
from tests.support.service import TOKENS, WITH_TOKENS, wait_for


def words(html):
    """What a reader sees of it, on one line."""
    inline = re.sub(r"</?(wbr|mark|tspan|b)\b[^>]*>", "", html)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", inline)).split())


class Page:
    def __init__(self, console, response):
        self._console, self.status, self.html = console, response.status_code, response.text
        self.path = response.request.full_path.rstrip("?")
        self.text = words(self.html.partition("<main")[2].partition(">")[2])
        self.title = "".join(self.all("h1"))

    def all(self, tag, css_class=None):
        """The words in each such element. It must not nest."""
        opening = rf'<{tag} class="{css_class}[^>]*>' if css_class else rf"<{tag}\b[^>]*>"
        return [words(inner) for inner in re.findall(rf"{opening}(.*?)</{tag}>", self.html, re.DOTALL)]

    def link(self, label):
        links = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', self.html, re.DOTALL)
        return next(unescape(address) for address, inner in links if words(inner) == label)

    def follow(self, label):
        return self._console.get(self.link(label).partition("#")[0])

    def send(self, button, **fields):
        """Presses the button. The page that follows may still show a run in progress."""
        forms = re.findall(r"<form method=\"post\"(.*?)</form>", self.html, re.DOTALL)
        form = next(form for form in forms if re.search(rf"<button(?! disabled)[^>]*>?{button}", form))
        action = re.match(r' action="(.*?)"', form)
        given = re.findall(r'<input type="hidden" name="(\w+)" value="(.*?)"', form)
        given += re.findall(r'name="(\w+)" value="([^"]*)" checked', form)
        given += re.findall(r'<button class="\w*" name="(\w+)" value="(.*?)"', form)
        data = {name: unescape(value) for name, value in given} | fields
        return self._console.open("POST", action[1] if action else self.path, data=data, headers={"Referer": self.path})

    def press(self, button, **fields):
        return self.send(button, **fields).ended()

    def ended(self):
        return wait_for(lambda: "data-progress" not in (page := self._console.get(self.path)).html and page)


class Console:
    def __init__(self, client):
        self.client = client

    def open(self, method, path, **options):
        return Page(self, self.client.open(path, method=method, follow_redirects=True, **options))

    def get(self, path, **query):
        return self.open("GET", path if path.startswith("/") else f"/console/{path}", query_string=query or None)

    def sign_in(self, role):
        self.client.post("/console/sign-in", data={"token": TOKENS[role]})

    def run(self, reply, **query):
        return self.get(f"runs/{reply['runId']}", **query)

    def view(self, database, view, **query):
        return self.get("view", database=database, view=view, **query)

    def found(self, text="", **filters):
        """The names of the hits, in order."""
        return self.get("search", q=text, **filters).all("a", "name")

    def preview(self, **fields):
        return self.get("preview").press("Preview", **fields)


@contextmanager
def console_of(world, role="delete", **settings):
    world.save()
    values = Values(world.config, world.overrides | WITH_TOKENS | settings, environ={})
    server, schedule = read_server(values), read_schedule(values)
    values.check()
    service = Service(world.settings(), schedule)
    console = Console(create_app(service, Access(server)).test_client())
    console.sign_in(role)
    try:
        yield console
    finally:
        service.stop()
        wait_for(lambda: not service.has_runs)
