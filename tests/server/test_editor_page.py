"""The editor in a real browser, by real keys, clicks and touch."""

import json
from contextlib import ExitStack

import numpy as np
import pytest
from browser import (
    PHONE,
    button,
    delayed,
    failing,
    fits_the_screen,
    opened,
    press,
    type_into,
    until,
)
from playwright.sync_api import expect
from server_jobs import document, finished_job, sentences, settled, texts, upload

from vivavoce.audio.encode import audio_bytes
from vivavoce.protocols import RATE

HUM = {"media": ("tour.wav", audio_bytes(0.1 * np.sin(np.arange(12 * RATE, dtype="f4") / 9), RATE))}


def editor(client, job, **settings):
    return opened(f"{client.url}/#files/{job.split('/')[-1]}", **settings)


def saved(page):
    expect(page.locator(".save-state [role=status]")).to_have_text("Saved")


def shows(page, side, *wanted):
    expect(page.locator(f".rows p.{side}")).to_have_text(list(wanted))


def position(page):
    return float(page.get_by_label("Position").input_value())


@pytest.fixture
def job(client):
    return finished_job(client, HUM)


def test_a_review_is_done_by_keyboard_alone(client, job):
    with editor(client, job) as page:
        expect(button(page, "2 to check")).to_be_visible()
        press(page, "n", "Enter", *["ArrowLeft"] * 8, "Backspace", "3", "Control+i", "Enter")
        press(page, "n", "c")
        expect(button(page, "0 to check")).to_be_visible()
        press(page, "s")
        page.keyboard.type("Cy\n")
        press(page, "Home", "Shift+Enter", "Home", "x", "Escape")
        press(page, "Enter", "Control+Home", *["ArrowRight"] * 14, "Control+Enter")
        expect(page.locator(".rows > li")).to_have_count(4)
        press(page, "ArrowDown", "Delete")
        expect(page.locator(".rows > li")).to_have_count(3)
        press(page, "Control+z")
        expect(page.locator(".rows > .selected")).to_contain_text("und willkommen")
        with delayed(page, "**/merge?*"):  # The list still shows the two halves.
            press(page, "ArrowUp", "m", "r")
            page.keyboard.type("pekin")
            press(page, "Tab")
            page.keyboard.type("Beijing\n")
        expect(page.get_by_text("4 replacements made")).to_be_visible()
        saved(page)
    assert texts(client, job) == [
        "Guten Morgen, und willkommen in Beijing.",
        "Wir haben *3* Zimmer.",
        "Beijing ist eine große Stadt.",
    ]
    assert texts(client, job, "source")[0] == "Good morning, and welcome to Beijing."
    assert [sentence["speaker"] for sentence in sentences(client, job)] == ["A", "Bo", "Cy"]


def test_slow_and_failing_saves_lose_nothing_and_are_shown_truly(client, job):
    with editor(client, job) as page:
        state = page.locator(".save-state")
        page.get_by_label("A click stresses a word").check()
        with delayed(page, "**/sentences/1?*"):  # Neither edit has arrived when the next is made.
            button(page, "Morgen,").click()
            page.locator(".rows p.target").first.click()
            press(page, "Control+End", "Backspace", "!", "Enter")
            expect(state).to_have_text("Saving…")
        saved(page)
        assert texts(client, job)[0] == "Guten *Morgen*, und willkommen in Pekin!"

        with failing(page, "**/merge?*", arriving=True) as failed:
            press(page, "m")
            until(page, lambda: len(failed) > 1)
        saved(page)
        assert len(texts(client, job)) == 2

        page.on("dialog", lambda dialog: dialog.accept())
        with failing(page, "**/sentences/3?*"):
            press(page, "End", "Enter", "Control+a")
            page.keyboard.type("Eine *offene Marke\n")
            expect(state).to_contain_text("1 edit not saved yet")
            page.reload()
            expect(page.locator(".unsaved")).to_contain_text("offene Marke")
        expect(page.get_by_role("alert")).to_contain_text("stress mark is not closed")
        expect(page.locator(".rows p.target").last).to_have_text("Pekin ist eine große Stadt.")
        button(page, "Edit it").click()
        press(page, "*", "Enter")
        saved(page)
        assert texts(client, job)[-1] == "Eine *offene Marke*"


def test_unclear_speech_is_heard_and_typed_in_and_a_text_outlasts_its_sentence(client):
    data = json.loads(document([("Thank you.", "Danke."), ("", None), ("No.", "Nein.")]))
    data["sentences"][1]["flags"] = ["unclear"]
    settled(client, job := upload(client, "tour.json", json.dumps(data), HUM, background="none"))
    with editor(client, job) as page:
        saved(page)
        press(page, "n", "p")
        expect(button(page, "Original")).to_have_attribute("aria-pressed", "true")
        press(page, "Enter")
        page.keyboard.type("The house is small.\n")
        expect(page.locator(".rows")).to_contain_text("Haus")

        press(page, "End", "Enter")
        page.keyboard.type(" Niemals.")
        client.delete(f"{job}/sentences/3")
        expect(page.get_by_role("alert")).to_contain_text("“Nein. Niemals.” is not saved")
        button(page, "Discard").click()
        saved(page)


def test_listening_and_typing_go_on_while_an_update_lands(client, job):
    with editor(client, job) as page:
        saved(page)
        press(page, "ArrowDown")
        expect(page.locator(".subtitles")).to_have_text("Wir haben 4 Zimmer.")
        press(page, "d")
        expect(page.locator(".subtitles")).to_have_text("We have 3 rooms.")
        assert 4 < position(page) < 8
        press(page, "d", "Home", "Space", "Enter", "Control+a")
        page.keyboard.type("Hallo ")
        before = position(page)
        with page.expect_response("**/sound/target?*revision=2"):
            client.patch(f"{job}/sentences/3", json={"target": "Ende."})
        page.keyboard.type("Welt.\n")
        shows(page, "target", "Hallo Welt.", "Wir haben 4 Zimmer.", "Ende.")
        assert position(page) >= before > 0
        until(page, lambda: position(page) > 4.5)  # It plays on, into the new dub.


def test_the_list_follows_the_sound_and_is_filtered(client, job):
    with editor(client, job) as page:
        page.get_by_label("Speed").select_option("2")
        button(page, "Play").click()
        expect(page.locator(".rows > .selected.sounding")).to_contain_text("Zimmer")
        button(page, "Pause").click()
        page.get_by_label("Filter by confidence").select_option("0.6")
        shows(page, "source", "Pekin is a large city.")
        button(page, "Show all").click()
        page.get_by_label("Show", exact=True).select_option("number")
        page.get_by_label("Filter by speaker").select_option("Bo")
        shows(page, "source", "We have 3 rooms.")
        button(page, "Show all").click()
        type_into(page.get_by_label("Search", exact=True), "STADT")
        expect(page.locator(".hit")).to_have_text(["Stadt"])

        handle = page.locator(".handle.start")
        page.locator(".strip .wave[points]").wait_for()
        handle.hover()
        page.mouse.down()
        page.mouse.move(handle.bounding_box()["x"] + 60, handle.bounding_box()["y"])
        page.mouse.up()
        type_into(page.get_by_label("End", exact=True), "0:07.25\n")
        until(page, lambda: sentences(client, job)[1]["source"]["end"] == 7.25)
        assert 4.7 < sentences(client, job)[1]["source"]["start"] < 5.6

        voice = "espeak+m2"
        button(page, "Speakers").click()
        type_into(page.get_by_label("Name of A"), "Ada\n")
        page.get_by_label("Voice of Ada").select_option(voice)
        with page.expect_response("**/speech?*voice=espeak*m2") as heard:
            button(page, "Listen").first.click()
        assert heard.value.ok
        assert client.get(f"{job}/document").json()["speakers"]["Ada"]["voice"] != voice
        button(page, "Use this voice").first.click()
        until(page, lambda: voice in client.get(f"{job}/document").text)


def test_an_edit_waits_for_a_restart_and_a_stopped_update_is_shown(serving, tmp_path):
    with ExitStack() as first:
        client = first.enter_context(serving(tmp_path))
        job, port = finished_job(client), client.base_url.port
        with editor(client, job) as page:
            state = page.locator(".save-state")
            saved(page)
            assert button(page, "Hear original").count() == 0  # This job has no recording.
            first.close()
            press(page, "Enter", "Control+a")
            page.keyboard.type("Hallo.\n")
            expect(state).to_contain_text("1 edit not saved yet")
            with serving(tmp_path, port=port) as client:
                saved(page)
                client.patch(f"{job}/sentences/2", json={"target": "Ein sehr langer Satz. " * 20})
                client.post(f"{job}/cancel")
                expect(state).to_contain_text("Saved, but not yet in the dub")
                expect(page.locator(".rows")).to_contain_text("langer Satz")
                assert texts(client, job)[0] == "Hallo."


def test_a_phone_edits_right_to_left_and_chinese_text(client):
    lines = [("我们有三个房间。", "لدينا ثلاث غرف في Pekin."), ("谢谢<b>。", "شكرا.")]
    job = finished_job(client, lines=lines, languages=("zh", "ar"))
    with editor(client, job, **PHONE) as page:
        expect(page.locator(".rows p.target").first).to_have_attribute("dir", "rtl")
        shows(page, "source", "我们有三个房间。", "谢谢<b>。")
        page.locator(".rows p.target").last.tap()
        expect(page.locator(".selected .inspector")).to_contain_text("شكرا")
        page.locator(".rows p.target").last.tap()
        press(page, "Control+a")
        page.keyboard.type("شكرا جزيلا.")
        assert fits_the_screen(page)
        button(page, "Download").tap()
        with page.expect_download() as file:
            button(page, "SRT").tap()
        assert "شكرا جزيلا." in file.value.path().read_text(encoding="utf-8")
        assert fits_the_screen(page)
