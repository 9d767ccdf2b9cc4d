import os
import socket
from select import select
from urllib.parse import urlsplit

import pytest
from typer.testing import CliRunner
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from vivavoce.cli.main import app
from vivavoce.errors import ModelError, OptionError
from vivavoce.server.limits import Limits
from vivavoce.server.owner import owner_token
from vivavoce.server.refusals import refusal
from vivavoce.server.storage import safe_name

TOKEN = "correct-horse"


def begun(client, path, length):
    """A connection that has announced an upload, and sent none of it."""
    address = urlsplit(client.url)
    connection = socket.create_connection((address.hostname, address.port), timeout=60)
    connection.sendall(
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
        "Expect: 100-continue\r\nContent-Type: multipart/form-data; boundary=x\r\n\r\n".encode()
    )
    return connection


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"},
    ],
)
def test_another_sites_page_is_refused(client, headers):
    assert client.get("/v1/jobs", headers={"Origin": client.url}).status_code == 200
    assert client.get("/v1/jobs", headers=headers).status_code == 403


def test_another_sites_page_cannot_open_the_live_socket(client):
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws{client.url[4:]}/v1/live", origin="https://other.example", proxy=None)


def test_a_token_is_asked_of_all_but_the_health_check_and_the_reference(serving, tmp_path):
    with serving(tmp_path, token=TOKEN) as client:
        for path in ("/health", "/docs", "/openapi.json"):
            assert client.get(path).status_code == 200
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert client.get("/v1/jobs", headers=headers).status_code == 401
        with pytest.raises(InvalidStatus):
            connect(f"ws{client.url[4:]}/v1/live", proxy=None)
        bearer = {"Authorization": f"Bearer {TOKEN}", "Host": "laptop.example"}
        assert client.get("/v1/jobs", headers=bearer).status_code == 200
        assert client.get(f"/?token={TOKEN}").headers["location"] == "/"
        assert client.get("/v1/jobs").status_code == 200  # by its cookie


def test_the_command_will_not_listen_beyond_loopback_without_a_token():
    result = CliRunner().invoke(app, ["serve", "--host", "0.0.0.0"])
    assert isinstance(result.exception, OptionError)
    assert "--token" in str(result.exception)


def test_too_much_is_refused_before_it_is_sent(serving, tmp_path):
    with serving(tmp_path, limits=Limits(queue=1)) as client:
        with begun(client, "/v1/jobs", 3 * 10**9) as large:
            assert b" 413 " in large.recv(100)
        with begun(client, "/v1/audio/translations", 1000) as first:
            assert b" 100 " in first.recv(100)
            with begun(client, "/v1/audio/transcriptions", 1000) as second:
                assert b" 429 " in second.recv(100)


def test_a_body_of_unstated_length_is_counted(client):
    headers = {"Content-Type": "application/json"}
    answer = client.post("/v1/audio/speech", content=iter([b" " * 600_000] * 2), headers=headers)
    assert (answer.status_code, answer.json()["error"]["code"]) == (413, "too_large")


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("entrevista (año 2).mp3", "entrevista (año 2).mp3"),
        ("../../a\\b.wav", "_.._a_b.wav"),
        ('"<b>\r\n.wav', "__b___.wav"),
        ("con.wav", "_con.wav"),
        ("..", "upload"),
        ("语" * 200 + ".m4a", "语" * 40 + ".m4a"),
    ],
)
def test_an_uploads_name_is_only_ever_a_plain_file_name(given, kept):
    assert safe_name(given) == kept


def as_another_account(client, path, headers=""):
    """The status of a request whose socket another account opened."""
    if os.geteuid() != 0:  # Only root can change account. The token is asked of a proxy as well.
        headers += "X-Forwarded-For: 127.0.0.1\r\n"
    with socket.socket() if os.geteuid() else nobodys_socket() as connection:
        connection.connect((client.base_url.host, client.base_url.port))
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n".encode())
        return int(connection.recv(100).split()[1])


def nobodys_socket():
    os.seteuid(65534)
    try:
        return socket.socket()
    finally:
        os.seteuid(0)


def test_another_account_needs_the_token_only_for_what_is_stored(serving, tmp_path):
    with serving(tmp_path) as client:
        bearer = f"Authorization: Bearer {owner_token(tmp_path)}\r\n"
        for path in ("/v1/jobs", "/v1/collections"):
            assert client.get(path).status_code == 200
            assert as_another_account(client, path) == 401
            assert as_another_account(client, f"{path}/{'0' * 24}/zip?token=") == 401
            assert as_another_account(client, path, bearer) == 200
            assert client.get(path, headers={"X-Forwarded-For": "127.0.0.1"}).status_code == 401
        for path in ("/", "/v1/voices", "/v1/languages"):
            assert as_another_account(client, path) == 200
    for name in ("jobs", "collections", ".token"):
        assert (tmp_path / name).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("path", ["/v1/jobs", "/v1/audio/transcriptions"])
@pytest.mark.parametrize("trickle", [b"", b"-"])
def test_an_upload_that_stalls_or_trickles_gives_up_its_place(serving, tmp_path, path, trickle):
    with serving(tmp_path, limits=Limits(queue=1, stall_s=0.3)) as client:
        with begun(client, path, 10_000) as held:
            assert b" 100 " in held.recv(100)
            held.sendall(b'--x\r\nContent-Disposition: form-data; name="to"\r\n\r\n')
            while not select([held], [], [], 0.05)[0]:
                held.sendall(trickle)
            assert b" 408 " in held.recv(100)
        assert client.post(path, files={"file": b"not sound"}).status_code == 400


@pytest.mark.parametrize(
    ("message", "told"),
    [
        ("/home/Ana Lee/jobs/1/a b.wav is not sound", "a b.wav is not sound"),
        (r"cannot read C:\Users\Ana Lee\a.wav: denied", "cannot read a.wav: denied"),
        ("both '/tmp/a/x.wav' and /tmp/b/y.wav", "both 'x.wav' and y.wav"),
        ("no model in /srv/models/mine; see /v1/voices", "no model in mine; see /v1/voices"),
        ("http://me:key@10.0.0.7:11434/v1#qwen3: no answer", "the endpoint: no answer"),
        ("audio/video, and 1 / 2 / 3", "audio/video, and 1 / 2 / 3"),
        ("it is text; name it with --from", "it is text; name it with `language`"),
        ("no model serves; pass --translator NAME", "no model serves"),
    ],
)
def test_an_error_names_no_folder_endpoint_or_flag(message, told):
    assert str(refusal(ModelError(message))) == told
