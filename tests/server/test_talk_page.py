from browser import PHONE, button, fits_the_screen, opened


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

        page.select_option("#first", "haw")  # Whisper hears it, and nothing translates into it.
        page.select_option("#second", "en")
        button(page, "Hands-free").click()
        page.get_by_role("alert").filter(has_text="only one way").wait_for()
        assert page.input_value("#ways") == "1"
