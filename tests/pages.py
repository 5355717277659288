"""Reads and works the console without a browser."""

from contextlib import ExitStack
from functools import cached_property

import httpx
import lxml.html
from starlette.testclient import TestClient

from stook_services.app import Stook
from stook_services.gateway.application import application
from suites import TOKEN


class Page:
    def __init__(self, console, reply):
        self.console, self.reply, self.html = console, reply, lxml.html.fromstring(reply.text)

    @property
    def text(self):
        return self.texts("//main")[0]

    def texts(self, path):
        return [" ".join(each.text_content().split()) for each in self.html.xpath(path)]

    def follow(self, words, place=0):
        return self.console(self.html.xpath("//a[starts-with(normalize-space(), $words)]/@href", words=words)[place])

    def form(self, words, place=0):
        """The address and the fields that a button sends."""
        button = self.html.xpath("//button[starts-with(normalize-space(), $words)]", words=words)[place]
        [form] = button.xpath("ancestor::form | //form[@id = $id]", id=button.get("form", ""))
        fields = {button.get("name"): [button.get("value")]} if button.get("name") else {}
        for name, value in form.form_values():
            fields.setdefault(name, []).append(value)
        return form.action, fields

    def press(self, words, place=0, *, status=200, **typed):
        address, fields = self.form(words, place)
        return self.console.read(self.console.http.post(address, data=fields | typed), status)


class Console(ExitStack):
    """A visitor who came by the link with the token: of the project's suite, or else of a gateway in this process."""

    def __init__(self, project):
        super().__init__()
        self.project = project

    @cached_property
    def http(self):
        if url := self.project.environment.get("STOOK_URL"):
            client = httpx.Client(base_url=url, follow_redirects=True, timeout=90)
        else:
            client = TestClient(application(self.enter_context(Stook(self.project.folder)), TOKEN, lambda: True))
        self.callback(client.close)
        client.get("/", params={"apikey": TOKEN})
        return client

    def __call__(self, address, status=200, **parameters):
        return self.read(self.http.get(address, params=parameters or None), status)

    def read(self, reply, status):
        assert reply.status_code == status, reply.text
        return Page(self, reply)
