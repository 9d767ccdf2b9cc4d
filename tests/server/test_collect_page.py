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

from vivavoce.audio.encode import write_audio
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import RATE

SPY = """
window.tracks = [];
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => {
  const stream = await open(wanted);
  tracks.push(...stream.getTracks());
  return stream;
};
window.playing = 0;
const { start, stop } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function () { playing++; start.call(this); };
AudioBufferSourceNode.prototype.stop = function () { playing--; stop.call(this); };
"""


@pytest.fixture(scope="module")
def tone(tmp_path_factory):
    path = tmp_path_factory.mktemp("microphone") / "tone.wav"
    write_audio(path, 0.1 * np.sin(np.arange(300 * RATE, dtype=np.float32) / 9), RATE)
    return path


@pytest.fixture
def recorder(client, tone):
    """The page of a new collection with two prompts, with Ana at the Record button."""
    plan = {"name": "a", "language": "en", "prompts": ["Press * now. " * 5, "No."]}
    id = client.post("/v1/collections", json=plan).json()["id"]
    with opened(f"{client.url}/#collect/{id}", microphone=tone) as page:
        page.stored = lambda: client.get(f"/v1/collections/{id}").json()
        page.on("dialog", lambda dialog: dialog.accept())
        page.evaluate(f"() => {{ {SPY} }}")
        type_into(page.get_by_label("Speaker"), "Ana\n")
        yield page


def speak(page):
    """Wait until the take is long enough to be stopped."""
    expect(page.locator("#record")).to_have_text("Stop")
    page.wait_for_timeout(900)


def record(page):
    press(page, "Space")
    speak(page)
    press(page, "Space")
    expect(page.locator("#record")).not_to_have_text("Stop")


def saved(page, kind="takes"):
    expect(page.locator("#unsent")).to_be_empty()
    return sorted((take["speaker"], take["prompt"]) for take in page.stored()[kind])


def test_a_collection_is_begun_once_and_recorded_on_a_phone(client, microphone):
    with opened(f"{client.url}/#collect", microphone=microphone, **PHONE) as page:
        type_into(page.get_by_label("Name"), "عيادة")
        type_into(page.get_by_label("Language recorded"), "Ga")
        text = 'Aux Pays-Bas il y a plus de vélos.\r\n\r\n"那是""小狗""。"\r\n'
        file = {"name": "a.txt", "mimeType": "text/plain", "buffer": text.encode("utf-16")}
        page.set_input_files("#plan [type=file]", file)
        expect(page.get_by_label("Prompts, one a line")).not_to_have_value("")
        button(page, "Begin").tap()
        expect(page.get_by_role("alert")).to_contain_text("Which language")
        expect(page.get_by_role("option")).to_contain_text(["Irish", "Ga gaa"])
        type_into(page.get_by_label("Language recorded"), "Frenc")
        page.get_by_role("option", name="French fr", exact=True).tap()
        with delayed(page, "**/v1/collections"):
            button(page, "Begin").dblclick()

        type_into(page.get_by_label("Speaker"), "Ada")
        page.wait_for_timeout(800)  # A quicker tap would count as the second of a double tap.
        button(page, "Record").tap()
        page.wait_for_function("() => document.querySelector('meter').value > 0.5")
        page.wait_for_timeout(2500)
        button(page, "Stop").tap()
        page.get_by_text("Saved take").wait_for()
        page.wait_for_timeout(800)
        button(page, "Next").tap()
        expect(page.locator("#prompt")).to_have_text('那是"小狗"。')
        assert fits_the_screen(page)
    [made] = [one for one in client.get("/v1/collections").json() if one["name"] == "عيادة"]
    [row] = read_corpus(client.folder / made["folder"], need=("audio", "text"))
    files = {"file": row.audio.read_bytes()}
    heard = client.post("/v1/audio/transcriptions", files=files, data={"language": "fr"})
    assert (row.speaker, row.language, "vélo" in heard.json()["text"]) == ("Ada", "fr", True)


def test_no_slip_of_the_hand_replaces_a_take_and_a_redo_can_be_undone(recorder):
    page = recorder
    press(page, "Space")
    speak(page)
    button(page, "Stop").dblclick(delay=120)
    button(page, "Next").press("Space")
    record(page)
    press(page, *["Space"] * 5)
    expect(page.locator("#record")).to_have_text("All recorded")
    assert (saved(page), saved(page, "spares")) == ([("Ana", 0), ("Ana", 1)], [])

    before = page.stored()["takes"]
    button(page, "Redo").dblclick()
    speak(page)
    press(page, "Space")
    button(page, "Use").click()
    until(page, lambda: page.stored()["spares"] and page.stored()["takes"] == before)


def test_a_take_outlasts_a_failed_upload_and_a_reload(recorder):
    page = recorder
    with failing(page, "**/takes") as failed:
        record(page)
        until(page, lambda: failed)
        page.reload()
        expect(page.locator("#unsent")).to_contain_text("Sending 1 take")
        expect(page.locator("#count")).to_contain_text("Prompt 2 of 2 · 1 recorded")
    with failing(page, "**/takes", arriving=True) as failed:
        record(page)
        until(page, lambda: len(failed) > 1)
    assert (saved(page), saved(page, "spares")) == ([("Ana", 0), ("Ana", 1)], [])


def test_a_refused_take_can_be_sent_again_and_leaving_the_page_keeps_a_take(recorder):
    page, full = recorder, {"error": {"message": "the disk is full"}}
    page.route("**/takes", lambda route: route.fulfill(status=500, json=full), times=1)
    press(page, "Space")
    speak(page)
    page.get_by_role("link", name="Collect").click()
    expect(page.get_by_role("alert")).to_contain_text("The disk is full")
    assert page.evaluate("tracks[0].readyState") == "ended"
    button(page, "Send again").click()
    until(page, lambda: page.stored()["takes"])


def test_the_prompt_stops_playing_and_an_unplugged_microphone_reopens(recorder):
    page = recorder
    button(page, "Hear it").click()
    page.wait_for_function("() => playing")
    button(page, "Record").click()
    speak(page)
    assert not page.evaluate("playing")
    page.evaluate("tracks[0].stop(), tracks[0].dispatchEvent(new Event('ended'))")
    expect(page.get_by_role("alert")).to_contain_text("disconnected. The take is kept")
    press(page, "Space")
    record(page)
    assert saved(page) == [("Ana", 0), ("Ana", 1)]


def test_speakers_keep_their_own_places_and_takes_are_moved_and_deleted(recorder):
    page, speaker = recorder, recorder.get_by_label("Speaker", exact=True)
    record(page)
    type_into(speaker, "ana")
    expect(page.locator("#count")).to_contain_text("Prompt 2 of 2 · 1 recorded")
    type_into(speaker, "Bo")
    expect(page.locator("#count")).to_contain_text("Prompt 1 of 2 · 0 recorded")

    button(page, "Ana").click()
    button(page, "Back").click()
    button(page, "Move").click()
    type_into(page.get_by_label("To speaker"), "Bo")
    type_into(page.get_by_label("To prompt number"), "2\n")
    button(page, "Bo").wait_for()
    assert saved(page) == [("Bo", 1)]
    button(page, "Rename").click()
    type_into(page.get_by_label("New name"), "نور\n")
    button(page, "نور").wait_for()
    button(page, "Delete").click()
    until(page, lambda: not page.stored()["takes"])
