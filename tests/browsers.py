"""Drives the console in Chromium."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from servers import program

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium", "chromium"), args=["--disable-quic"])
        yield browser
        browser.close()


@contextmanager
def tab(browser, url, **options):
    """Fails if a page raised an error, broke its own content policy, or asked another host for anything."""
    faults = []
    with browser.new_context(base_url=url, **options) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
    assert not faults
