"""Headless Chromium, for the tests of pages.

Drive a page as a person does. `fill` sets a value and presses no key, so use `type_into`.
"""

import shutil
from contextlib import contextmanager

import pytest

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
PATIENCE_MS = 60_000


@contextmanager
def opened(url, *, microphone=None, **settings):
    """A page that must raise no error and ask nothing of other sites. `microphone` is a WAV."""
    from playwright.sync_api import expect, sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        pytest.skip("needs Chromium on the PATH")
    flags = ["--disable-gpu", "--disable-quic", "--autoplay-policy=no-user-gesture-required"]
    if microphone:
        flags += ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
        flags += [f"--use-file-for-fake-audio-capture={microphone}%noloop"]
    faults, own = [], ("data:", "blob:", "/".join(url.split("/")[:3]))
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        page = browser.new_page(**settings)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        page.goto(url)
        yield page
        browser.close()
    assert not faults, faults


def fits_the_screen(page):
    """A phone's browser widens its window around a page that is too wide."""
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def type_into(field, text):
    """Click a field, and type over its text key by key."""
    field.click()
    press(field.page, "ControlOrMeta+a", "Backspace")
    field.page.keyboard.type(text)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


@contextmanager
def touching(control):
    """A finger stays on the control while the block lasts."""
    box, session = control.bounding_box(), control.page.context.new_cdp_session(control.page)
    point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    session.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [point]})
    yield
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@contextmanager
def failing(page, pattern, *, arriving=False):
    """Matching requests get no answer. With `arriving`, the server does get them."""
    failed = []

    def fail(route):
        if arriving:
            route.fetch()
        route.abort()
        failed.append(route.request)

    page.route(pattern, fail)
    yield failed
    page.unroute(pattern, fail)


@contextmanager
def delayed(page, pattern):
    """Matching requests are held back until the block ends."""
    held, holding = [], True
    page.route(pattern, lambda route: held.append(route) if holding else route.fallback())
    yield held
    holding = False
    for route in held:
        route.fallback()


def until(page, condition):
    """Wait for something outside the page, which goes on running meanwhile."""
    for _ in range(PATIENCE_MS // 50):
        if result := condition():
            return result
        page.wait_for_timeout(50)
    raise TimeoutError("it did not happen")
