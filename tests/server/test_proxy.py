"""The main path in Firefox, over HTTPS, behind nginx as the manual sets it up."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from marionette_driver import By, Wait
from marionette_driver.geckoinstance import DesktopInstance, GeckoInstance
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from mozprofile import Profile

TOKEN = "correct-horse"
PATIENCE_S = 120
MANUAL = Path(__file__).parents[2] / "docs" / "server.md"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def firefox(folder):
    """By Mozilla's own driver, since Playwright needs a build of its own.

    The driver would start it by a fork, which can hang in a process with threads.
    """
    program, port = shutil.which("firefox-esr") or shutil.which("firefox"), free_port()
    prefs = {"marionette.port": port, "media.cubeb.force_mock_context": True}  # no sound card
    usual = GeckoInstance.required_prefs | DesktopInstance.desktop_prefs  # no updates or reports
    profile = Profile(str(folder / "profile"), preferences=usual | prefs)
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile.profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        browser = Marionette(port=port)
        try:
            browser.raise_for_port(timeout=PATIENCE_S)
            browser.start_session({"acceptInsecureCerts": True})
            browser.timeout.implicit = browser.timeout.script = PATIENCE_S
            yield browser
        finally:
            browser.delete_session(send_request=False)
            process.kill()


@contextmanager
def nginx(upstream, folder):
    port = free_port()
    certificate = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    subprocess.run(
        [*certificate.split(), "-keyout", "key.pem", "-out", "cert.pem"],
        cwd=folder,
        capture_output=True,
        check=True,
    )
    [site] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    site = site.replace("443", f"127.0.0.1:{port}").replace("http://127.0.0.1:8000", upstream)
    spools = (
        f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {} "
        f"http {{ access_log off; {' '.join(spools)} {site} }}"
    )
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            yield f"https://127.0.0.1:{port}"
        finally:
            proxy.terminate()


def test_a_recording_is_translated_heard_and_corrected(serving, tmp_path, french):
    def find(selector):
        return browser.find_element(By.CSS_SELECTOR, selector)

    def wait(condition):
        Wait(browser, PATIENCE_S).until(lambda _: condition())

    def shows(selector, text):
        wait(lambda: text in find(selector).text)

    with (
        serving(tmp_path / "data", {"background": "none"}, token=TOKEN) as client,
        nginx(client.url, tmp_path) as url,
        firefox(tmp_path) as browser,
    ):
        browser.navigate(f"{url}/?token={TOKEN}#files")
        find("#drop input").send_keys(str(french))
        find("a.name").click()
        find(".target .wave")
        find(".rows .who").click()
        shows(".subtitles", "more")
        find(".rows").send_keys("d")
        shows(".subtitles", "plus")
        find(".rows").send_keys(Keys.SPACE)
        wait(lambda: float(find("[type=range]").get_property("value")) > 1)
        find(".rows p.target").click()
        find("textarea")
        keys = browser.actions.sequence("key", "keyboard")
        keys.key_down(Keys.CONTROL).send_keys("a").key_up(Keys.CONTROL).send_keys("So many bikes")
        keys.key_down(Keys.CONTROL).send_keys("i").key_up(Keys.CONTROL).send_keys(Keys.ENTER)
        keys.perform()
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        job = f"/v1/jobs/{browser.get_url().split('/')[-1]}"
        wait(lambda: "So many *bikes*" in client.get(f"{job}/document").text)
        wait(lambda: find(".save-state").text == "Saved")

        live = f"wss{url[5:]}/v1/live?from=fr&to=en"
        opening = "new WebSocket(arguments[0]).onmessage = ({ data }) => arguments[1](data)"
        assert '"ready"' in browser.execute_async_script(opening, [live], sandbox=None)
        assert [cookie["secure"] for cookie in browser.get_cookies()] == [True]
