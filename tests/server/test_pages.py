"""Each page in a real browser, with a recording as its microphone."""

import numpy as np
import pytest
from browser import fits_the_screen, opened
from recordings import write_film

from vivavoce.audio.decode import load
from vivavoce.audio.encode import write_audio
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import RATE

PHONE = {"viewport": {"width": 360, "height": 740}}


@pytest.fixture
def microphone(french, tmp_path):
    silence = np.zeros(RATE, np.float32)
    write_audio(tmp_path / "microphone.wav", [silence, silence, load(french), silence], RATE)
    return tmp_path / "microphone.wav"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_conversation_is_heard_typed_and_saved(client, microphone):
    with opened(client.url, microphone=microphone, **PHONE) as page:
        page.select_option("#ways", "1")
        button(page, "Hands-free").click()
        page.locator(".turn", has_text="Netherlands").wait_for()
        assert "Pays-Bas" in page.inner_text(".turn p[lang=fr]")

        page.select_option("#typed select", "en")
        page.fill("#typed input", "<b>Five</b> *eight* one")
        page.keyboard.press("Enter")
        page.locator(".turn mark", has_text="eight").last.wait_for()
        assert page.locator(".turn b").count() == 0
        assert fits_the_screen(page)

        with page.expect_download() as saved:
            button(page, "Save").click()
        assert "Netherlands" in saved.value.path().read_text(encoding="utf-8")
        button(page, "Clear").click()
        assert page.locator(".turn").count() == 0


def test_a_flagged_turn_is_spoken_only_once_it_is_confirmed(client, microphone):
    def flag_every_sentence(socket):
        server = socket.connect_to_server()

        def relay(message):
            flagged = isinstance(message, str) and message.replace(
                '"flags":[]', '"flags":["number"]'
            )
            socket.send(flagged or message)

        server.on_message(relay)

    with opened(client.url, microphone=microphone) as page:
        page.route_web_socket("**/v1/live*", flag_every_sentence)
        page.reload()
        page.select_option("#ways", "1")
        page.focus("#hold-first")
        page.keyboard.down("Space")
        page.locator(".turn.held").wait_for()
        page.keyboard.up("Space")
        page.wait_for_timeout(500)
        assert page.inner_text("#talk-state") == "Ready"
        button(page, "Confirm").press("Enter")
        assert page.inner_text("#talk-state") == "Speaking"
        assert page.inner_text(":focus") == "Replay"


def test_the_pages_offer_what_the_server_can_do(serving, tmp_path, microphone):
    options = {"language": "en", "timing": "natural"}
    with serving(tmp_path, options) as client, opened(client.url, microphone=microphone) as page:
        button(page, "Hold to speak English").wait_for()
        assert page.input_value("#second") != "en"
        assert page.input_value("#upload [name=language]") == "en"
        assert page.input_value("#upload [name=timing]") == "natural"

        page.select_option("#first", "haw")  # Whisper hears it, and nothing translates into it.
        page.select_option("#second", "en")
        button(page, "Hands-free").click()
        page.get_by_role("alert").filter(has_text="only one way").wait_for()
        assert page.input_value("#ways") == "1"


def test_a_video_is_translated_corrected_reloaded_and_deleted(client, french, tmp_path):
    film = write_film(tmp_path / "a&lt;b.mp4", load(french), 4)
    with opened(f"{client.url}/#files", **PHONE) as page:
        page.wait_for_selector("#drop")
        assert fits_the_screen(page)
        page.set_input_files("#drop input", film)
        page.get_by_role("link", name=film.name).click()
        button(page, "Edit").click()
        page.fill("textarea[name=target]", "Bikes outnumber people.")
        with page.expect_response("**/speech") as said:
            button(page, "Save").click()
        assert said.value.ok
        page.locator(".texts", has_text="outnumber").wait_for()

        page.get_by_label("A click stresses a word").check()
        button(page, "people.").click()
        page.locator(".texts mark", has_text="people").wait_for()
        page.reload()
        page.locator(".texts mark", has_text="people").wait_for()
        page.get_by_label("Voice of A").wait_for()
        page.locator(".target .wave").wait_for()
        assert fits_the_screen(page)

        with page.expect_download() as saved:
            button(page, "Download").click()
        assert saved.value.suggested_filename.endswith(".en.mp4")

        page.get_by_role("link", name="Files").click()
        page.on("dialog", lambda dialog: dialog.accept())
        row = page.locator("#jobs li", has_text=film.name)
        button(row, "Delete").click()
        row.wait_for(state="detached")


def test_a_prompt_is_recorded_into_a_corpus(client, microphone):
    with opened(f"{client.url}/#collect", microphone=microphone, **PHONE) as page:
        page.fill("#plan [name=name]", "عيادة")
        page.fill("#plan [name=language]", "French")
        for encoding in ("cp1252", "utf-16"):  # as Notepad saves "ANSI" and "Unicode"
            text = "Aux Pays-Bas il y a plus de vélos.\r\n\r\n那是一只小狗。\r\n"
            file = {
                "name": "a.txt",
                "mimeType": "text/plain",
                "buffer": text.encode(encoding, "replace"),
            }
            page.set_input_files("#plan [type=file]", file)
        page.get_by_role("alert").filter(has_text="save it as UTF-8").wait_for()
        while not page.input_value("#plan textarea"):
            page.wait_for_timeout(50)
        button(page, "Begin").click()
        page.fill("#speaker", "Ada")
        button(page, "Record").click()
        while page.locator("#booth-level").evaluate("meter => meter.value") < 0.5:
            page.wait_for_timeout(50)
        page.wait_for_timeout(3000)
        button(page, "Stop").click()
        button(page, "Redo").wait_for()
        button(page, "Listen").click()
        button(page, "Next").click()
        assert page.inner_text("#prompt") == "那是一只小狗。"
        assert fits_the_screen(page)
        folder = client.folder / "collections" / page.url.split("/")[-1]
    [row] = read_corpus(folder, need=("audio", "text"))
    files = {"file": row.audio.read_bytes()}
    heard = client.post("/v1/audio/transcriptions", files=files, data={"language": "fr"})
    assert (row.speaker, "Pays" in heard.json()["text"]) == ("Ada", True)


def test_the_api_is_described_without_other_sites(client):
    with opened(f"{client.url}/docs", **PHONE) as page:
        entry = page.locator("details", has_text="POST /v1/audio/translations")
        entry.click()
        assert "the language to translate into" in entry.inner_text()
        assert fits_the_screen(page)
