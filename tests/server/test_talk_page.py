import asyncio
import json
import re
from contextlib import ExitStack
from unittest.mock import patch

import pytest
from browser import PHONE, button, fits_the_screen, opened, press, touching, type_into, until
from playwright.sync_api import expect

from vivavoce.server.live.conversation import Conversation


class ScriptedServer:
    """Stands in for the live WebSocket, where a test needs certain events at certain times."""

    def __init__(self, page):
        self.page, self.sockets, self.received, self.frozen = page, [], [], False
        self.babble = False
        page.route_web_socket("**/v1/live*", self.accept)
        page.reload()
        button(page, "Hold to speak French").wait_for()
        page.wait_for_timeout(300)  # The page listens for keys only after it has been drawn.
        page.evaluate(
            """() => {
              window.played = [];
              const { start } = AudioBufferSourceNode.prototype;
              AudioBufferSourceNode.prototype.start = function () {
                played.push(Math.round(this.buffer.duration * 100));
                start.call(this);
              };
            }"""
        )

    def accept(self, socket):
        self.sockets.append(socket)
        socket.on_message(lambda message: self.receive(socket, message))

    def receive(self, socket, message):
        event = json.loads(message) if isinstance(message, str) else {"type": "sound"}
        if event["type"] != "ping":
            self.received.append(event)
        elif not self.frozen:
            socket.send(json.dumps({"type": "pong", "answered": 0, "babble": self.babble}))

    def send(self, type, **facts):
        until(self.page, lambda: self.sockets)[-1].send(json.dumps({"type": type, **facts}))

    def ready(self):
        self.send("ready", models={}, advice=None)

    def say(self, number, passage, *flags):
        """A sentence whose sound lasts `number` hundredths of a second."""
        source, target = ({"language": tag, "text": f"{tag} {number}"} for tag in ("fr", "en"))
        sentence = {"source": source, "target": target, "flags": flags}
        self.send("sentence", sentence=sentence, passage=passage)
        self.sockets[-1].send(bytes(320 * number))
        self.send("spoken")

    def log(self):
        """What it was sent, with each stretch of sound as one item."""
        items = [event.get("language", event["type"]) for event in self.received]
        return [item for item, last in zip(items, [None, *items], strict=False) if item != last]


@pytest.fixture
def talk(client, microphone):
    with opened(client.url, microphone=microphone) as page:
        yield page, ScriptedServer(page)


def state(page):
    return expect(page.locator("#talk-state"))


def saved_text(page):
    with page.expect_download() as saved:
        button(page, "Save").click()
    return saved.value.path().read_text(encoding="utf-8")


def test_a_conversation_is_heard_typed_and_saved_on_a_phone(client, microphone):
    with opened(client.url, microphone=microphone, **PHONE) as page:
        with touching(button(page, "Hold to speak French")):
            page.locator(".turn", has_text="bikes").wait_for()
        assert "habitants" in page.inner_text(".turn p[lang=fr]")

        field = page.get_by_label("A turn to type")
        page.get_by_label("The language typed").select_option("English")
        type_into(field, "Five *eight one\n")
        expect(page.get_by_role("alert")).to_contain_text("not closed")
        expect(field).to_have_value("Five *eight one")
        type_into(field, "<b>Good</b> morning\n")
        expect(field).to_have_value("")
        expect(page.locator(".turn p[lang=en]").last).to_have_text("<b>Good</b> morning")
        assert fits_the_screen(page)
        assert "bikes" in saved_text(page)


def test_a_turn_that_is_open_when_the_server_restarts_is_translated(serving, tmp_path, microphone):
    with ExitStack() as first:
        url = first.enter_context(serving(tmp_path)).url
        with opened(url, microphone=microphone) as page:
            page.select_option("#ways", "1")
            # However the threads run, the first server gives no answer.
            first.enter_context(
                patch.object(Conversation, "interpret", lambda _: asyncio.sleep(999))
            )
            button(page, "Hands-free").click()
            state(page).to_have_text(re.compile("Hearing|Translating"))
            first.close()
            state(page).to_contain_text("Reconnecting")
            with serving(tmp_path, port=int(url.rpartition(":")[2])):
                expect(page.locator(".turn")).to_contain_text(re.compile("Pays.*habitants", re.I))
                state(page).to_have_text("Listening")
                expect(page.locator(".turn")).to_have_count(1)
                expect(page.get_by_role("alert")).to_have_count(0)


def test_the_second_button_takes_over_before_the_first_is_released(talk):
    page, server = talk
    page.keyboard.down("ArrowLeft")
    server.ready()
    until(page, lambda: "sound" in server.log())
    button(page, "Hold to speak English").hover()
    page.mouse.down()
    page.keyboard.up("ArrowLeft")
    page.wait_for_timeout(400)
    state(page).to_have_text("Listening")
    page.mouse.up()
    state(page).to_have_text("Ready")  # so the microphone is closed
    until(page, lambda: server.log()[-1] == "end")
    assert server.log()[-5:] == ["fr", "sound", "en", "sound", "end"]


def test_hands_free_says_when_other_people_drown_the_speaker(talk):
    page, server = talk
    button(page, "Hands-free").click()
    server.ready()
    server.babble = True
    state(page).to_contain_text("others are talking")
    server.babble = False
    state(page).to_have_text("Listening")


def test_a_held_sentence_keeps_its_place_and_is_saved_as_unconfirmed(talk):
    page, server = talk
    type_into(page.get_by_label("A turn to type"), "Bonjour")
    press(page, "Enter", "Enter")
    state(page).to_have_text("Loading the models…")
    server.ready()
    server.say(1, 1, "number")
    server.say(2, 1)
    server.say(3, 2, "meaning")
    page.wait_for_function("() => played.length")
    assert [event["text"] for event in server.received if "text" in event] == ["Bonjour"]
    saved = saved_text(page)
    assert saved.startswith("[NOT CONFIRMED: check the numbers]\n[fr] fr 1\n")
    assert "[not checked: check the meaning]\n[fr] fr 3\n" in saved

    button(page, "Clear").click()
    expect(page.locator(".turn")).to_have_count(0)
    button(page, "Undo").click()
    button(page, "Confirm").press("Enter")
    page.wait_for_function("() => played.length === 3")
    assert page.evaluate("played") == [3, 1, 2]
    assert page.inner_text(":focus") == "Replay"


def test_a_turn_outlasts_a_change_of_languages_and_of_page(talk):
    page, server = talk
    page.keyboard.down("ArrowLeft")
    server.ready()
    until(page, lambda: "sound" in server.log())
    page.select_option("#ways", "1")
    page.get_by_role("link", name="Files").click()
    until(page, lambda: server.log()[-1] == "end")
    server.say(1, 1)
    page.get_by_role("link", name="Talk").click()
    expect(page.locator(".turn")).to_have_count(1)
    page.wait_for_function("() => played.length")


def test_over_a_loudspeaker_the_voice_waits_for_the_speaker_to_finish(talk):
    page, server = talk
    button(page, "Hands-free").click()
    server.ready()
    for turn in ("started", "ended", "started"):
        server.send("turn", state=turn)
    server.say(1, 1)
    expect(page.locator(".turn")).to_have_count(1)
    page.wait_for_timeout(400)
    assert not page.evaluate("played")
    server.send("turn", state="ended")
    page.wait_for_function("() => played.length")


def test_a_frozen_server_and_a_blocked_microphone_are_named(talk):
    page, server = talk
    button(page, "Hands-free").click()
    server.ready()
    state(page).to_have_text("Listening")
    server.frozen = True
    state(page).to_contain_text("not answering")
    server.frozen = False
    state(page).to_have_text("Listening")
    button(page, "Hands-free").click()

    page.evaluate(
        """() => { navigator.mediaDevices.getUserMedia = async () => {
          throw new DOMException("", "NotAllowedError");
        } }"""
    )
    button(page, "Hold to speak French").click(delay=200)
    page.wait_for_timeout(400)
    expect(page.get_by_role("alert")).to_contain_text("microphone is blocked")
    state(page).to_have_text("Ready")
    page.get_by_role("link", name="Files").click()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_page_offers_what_the_server_can_do(serving, tmp_path, microphone):
    options = {"language": "en", "timing": "natural"}
    with serving(tmp_path, options) as client, opened(client.url, microphone=microphone) as page:
        button(page, "Hold to speak English").wait_for()
        assert page.input_value("#second") != "en"

        page.select_option("#first", "haw")  # Whisper hears it, and nothing translates into it.
        page.select_option("#second", "en")
        button(page, "Hands-free").click()
        page.get_by_role("alert").filter(has_text="only one way").wait_for()
        assert page.input_value("#ways") == "1"
        state(page).to_have_text("Listening")
