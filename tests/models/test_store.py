"""The cache, against a mock hub on loopback, since the real one cannot be made to fail."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from vivavoce.errors import ModelError, ModelUnavailableError
from vivavoce.models import receipt
from vivavoce.models.catalogue import WEIGHTS as CHECKPOINT
from vivavoce.models.catalogue import Model, catalogue, pins, stages
from vivavoce.models.store import Store

WEIGHTS = bytes(range(256)) * 8000
BETTER, GOOD, REFUSED = (
    Model(n, "test", f"maker/{n}", ("a|weights", "extra?")) for n in ("better", "good", "refused")
)


class Hub(BaseHTTPRequestHandler):
    """Like the real one, it redirects to storage, whose ETag is not the file's digest."""

    def do_HEAD(self):
        server, body = self.server, self.server.files.get(self.path.rpartition("/")[2], b"")
        server.requests.append((self.command, self.path, self.headers["Range"]))
        start = int((self.headers["Range"] or "bytes=0-")[6:-1]) * server.ranges
        headers = {}
        if server.status:
            status = server.status
        elif self.headers["Authorization"]:
            status = 401
        elif any(word in self.path for word in server.refused):
            status = 403
        elif not body or "/absent-revision/" in self.path:
            status = 404
        elif not self.path.startswith("/storage"):
            status, headers = 302, {"Location": f"/storage{self.path}", "X-Repo-Commit": "0" * 40}
            headers["X-Linked-ETag"] = f'"{hashlib.sha256(body).hexdigest()}"'
        else:
            status, headers = 206 if start else 200, {"ETag": "f" * 64}
        body = body[start:] if status < 300 else b""
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.server.tamper(self.do_HEAD()))

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.files, server.refused = [], {"weights": WEIGHTS}, ["refused"]
    server.status, server.ranges, server.tamper, server.slept = None, True, bytes, []
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    server.address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", server.address)
    template = server.address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr("time.sleep", server.slept.append)
    yield server
    server.shutdown()
    server.server_close()


def litter(folder):
    return [path for path in (folder / "unfinished").rglob("*") if path.is_file()]


def test_a_filled_cache_needs_no_network_even_when_moved(hub, tmp_path):
    steps = []
    Store(tmp_path / "here", report=steps.append).prepare(GOOD)
    assert any(step.unit == "bytes" and step.done == len(WEIGHTS) for step in steps)
    shutil.move(tmp_path / "here", tmp_path / "there")
    hub.requests.clear()
    assert (Store(tmp_path / "there").prepare(GOOD) / "weights").read_bytes() == WEIGHTS
    assert hub.requests == []


@pytest.mark.parametrize("ranges", [True, False])
def test_a_killed_download_resumes_and_leaves_nothing_behind(hub, tmp_path, ranges):
    program = """
import os, pathlib, sys
from vivavoce.models.catalogue import Model
from vivavoce.models.store import Store
store = Store(pathlib.Path(sys.argv[1]), report=lambda step: step.done > 5e5 and os._exit(9))
store.prepare(Model("good", "test", "maker/good", ("weights",)))
"""
    environment = os.environ | {"HF_ENDPOINT": hub.address}
    assert (
        subprocess.run([sys.executable, "-c", program, tmp_path], env=environment).returncode == 9
    )
    [kept] = [path.stat().st_size for path in litter(tmp_path)]
    hub.requests.clear()
    hub.ranges = ranges
    assert (Store(tmp_path).prepare(GOOD) / "weights").read_bytes() == WEIGHTS
    assert {asked for method, _, asked in hub.requests if method == "GET"} == {f"bytes={kept}-"}
    assert not litter(tmp_path)


def test_a_connection_that_keeps_breaking_still_brings_the_file(hub, tmp_path):
    hub.tamper = lambda body: body[:300_000]
    assert (Store(tmp_path).prepare(GOOD) / "weights").read_bytes() == WEIGHTS


def test_a_download_that_arrives_changed_is_named_and_not_kept(hub, tmp_path):
    hub.tamper = lambda body: body[::-1]
    with pytest.raises(ModelUnavailableError, match="maker/good/weights: it arrives damaged"):
        Store(tmp_path).prepare(GOOD)
    hub.tamper = bytes
    assert (Store(tmp_path).prepare(GOOD) / "weights").read_bytes() == WEIGHTS


@pytest.mark.parametrize("revision", ["pinned-revision", "absent-revision"])
def test_a_pinned_file_is_taken_only_with_its_digest(hub, tmp_path, monkeypatch, revision):
    pin = {"revision": revision, "weights": hashlib.sha256(WEIGHTS).hexdigest()}
    monkeypatch.setitem(pins(), GOOD.repo, pin)
    Store(tmp_path / "before").prepare(GOOD)
    assert f"/{revision}/" in hub.requests[0][1]
    hub.files["weights"] = b"exported again"
    with pytest.raises(ModelUnavailableError, match="maker/good/weights has changed"):
        Store(tmp_path / "after").prepare(GOOD)


def test_shards_are_fetched_with_their_index(hub, tmp_path):
    index = json.dumps({"weight_map": {"x": "one", "y": "../two"}}).encode()
    hub.files = {"model.safetensors.index.json": index, "one": b"1", "two": b"2"}
    folder = Store(tmp_path).prepare(replace(GOOD, files=(CHECKPOINT,)))
    assert (folder / "one").read_bytes() + (folder / "two").read_bytes() == b"12"


def test_an_expired_token_does_not_keep_a_public_model_away(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "expired")
    assert Store(tmp_path).first([GOOD])[0] == GOOD


@pytest.mark.parametrize("status", [429, 500, 503, None])
def test_a_hub_that_is_down_is_reported_soon_and_not_remembered(hub, tmp_path, status):
    hub.status = status
    if not status:
        hub.shutdown()
        hub.server_close()
    with pytest.raises(ModelUnavailableError, match=f"maker/better.*{status or 'reached'}"):
        Store(tmp_path).first([BETTER, GOOD, REFUSED])
    assert sum(hub.slept) <= 3
    assert len(hub.requests) <= 3
    assert not list(tmp_path.rglob("*.refused"))


def test_a_hub_that_never_answers_is_given_up(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.05)
    hub.shutdown()  # It still listens.
    with pytest.raises(ModelUnavailableError, match="timed out"):
        Store(tmp_path).prepare(GOOD)


def test_offline_a_smaller_model_does_not_stand_in(hub, tmp_path):
    Store(tmp_path).prepare(GOOD)
    (tmp_path / "other").touch()  # No folder can be made there, as in a read-only cache.
    with pytest.raises(ModelUnavailableError, match=r"better is not in .*models fetch"):
        Store(tmp_path, offline=True).first([replace(BETTER, stage="other"), GOOD])


def test_offline_what_a_fetch_had_to_settle_for_serves(hub, tmp_path):
    Store(tmp_path, recheck=True).first([REFUSED, GOOD])
    assert Store(tmp_path, offline=True).first([REFUSED, GOOD])[0] == GOOD


@pytest.mark.parametrize("damage", [WEIGHTS[:10], WEIGHTS[:-99] + bytes(99)], ids=["cut", "zeroed"])
def test_a_damaged_file_is_named_and_fetched_again(hub, tmp_path, caplog, damage):
    path = Store(tmp_path).prepare(GOOD) / "weights"
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # The clock of files is coarse.
        path.write_bytes(damage)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ModelUnavailableError, match="models fetch"):
        Store(tmp_path, offline=True).prepare(GOOD)
    Store(tmp_path).prepare(GOOD)
    assert f"{path} is damaged" in caplog.text
    assert path.read_bytes() == WEIGHTS


def test_large_files_are_read_once_after_a_copy_and_whenever_asked(hub, tmp_path, monkeypatch):
    Store(tmp_path / "here").prepare(GOOD)
    shutil.copytree(tmp_path / "here", tmp_path / "there", copy_function=shutil.copyfile)
    os.utime(Store(tmp_path / "there").path(GOOD) / "weights", (0, 0))
    read, checksum = [], receipt._checksum
    monkeypatch.setattr(receipt, "_checksum", lambda path: read.append(path) or checksum(path))
    counts = []
    for folder, recheck in [("here", False), ("there", False), ("there", False), ("here", True)]:
        assert Store(tmp_path / folder, recheck=recheck).holds(GOOD)
        counts.append(len(read))
    assert counts == [0, 1, 1, 2]


def test_a_receipt_without_checksums_still_serves(hub, tmp_path):
    folder = Store(tmp_path).prepare(GOOD)
    (folder / "receipt.json").write_text(json.dumps({"recipe": 1, "sizes": {"weights": 2048000}}))
    assert Store(tmp_path, offline=True).prepare(GOOD) == folder
    assert not receipt.damaged_file(folder, thorough=True)


def test_two_recipes_of_a_model_lie_side_by_side(hub, tmp_path):
    store, newer = Store(tmp_path), replace(GOOD, recipe=2)
    assert store.prepare(GOOD) != store.prepare(newer)
    for model in [model for model in store.models() if model.name == "good"]:
        assert store.holds(GOOD) or store.holds(newer)
        assert store.remove(model)
    assert not store.holds(GOOD)
    assert not store.holds(newer)


def test_after_one_refusal_the_first_choice_is_tried_again(hub, tmp_path, caplog):
    assert Store(tmp_path).first([REFUSED, GOOD])[0] == GOOD
    assert "Using good, because the hub refused maker/refused" in caplog.text
    hub.refused = []
    assert Store(tmp_path).first([REFUSED, GOOD])[0] == REFUSED


def test_a_lasting_refusal_is_asked_about_ever_less_but_at_least_daily(hub, tmp_path, monkeypatch):
    def asks(hour, **settings):
        monkeypatch.setattr("time.time", lambda: 3600.0 * hour)
        hub.requests.clear()
        assert Store(tmp_path, **settings).first([REFUSED, GOOD])[0] == GOOD
        return bool(hub.requests)

    assert [hour for hour in range(110) if asks(hour)] == [0, 1, 2, 4, 8, 16, 32, 56, 80, 104]
    assert asks(110, recheck=True)


@pytest.mark.parametrize("obstacle", [403, 500])
def test_a_result_made_with_a_stand_in_is_out_of_date_once_the_first_can_be_had(
    hub, tmp_path, obstacle
):
    content = Store(tmp_path)
    content.first([GOOD])
    assert content.missed([GOOD]) == []
    store, hub.status = Store(tmp_path), obstacle
    assert store.first([BETTER, GOOD])[0] == GOOD
    assert store.missed([GOOD]) == []
    missed = json.loads(json.dumps(store.missed([BETTER, GOOD])))
    assert not Store(tmp_path).can_now_get(missed)
    hub.status = None
    assert Store(tmp_path, recheck=True).can_now_get(missed)
    assert not Store(tmp_path, offline=True).can_now_get(missed)
    Store(tmp_path).prepare(BETTER)
    assert Store(tmp_path, offline=True).can_now_get(missed)


def test_a_model_that_fails_its_check_is_named_and_not_fetched_again(hub, tmp_path, caplog):
    def check(source, folder):
        if "better" in source.parts:
            raise ModelError("it says nonsense")

    store = Store(tmp_path)
    assert store.first([BETTER, GOOD], check)[0] == GOOD
    assert "Using good, because better cannot be used: it says nonsense" in caplog.text
    hub.requests.clear()
    assert Store(tmp_path).first([BETTER, GOOD], check)[0] == GOOD
    assert not Store(tmp_path).can_now_get(store.missed([BETTER]))
    assert hub.requests == litter(tmp_path) == []


def test_a_broken_package_neither_bans_a_model_nor_loses_its_download(hub, tmp_path):
    with pytest.raises(ModelError, match="an installed package"):
        Store(tmp_path).first([GOOD], lambda source, _: source.encode())
    assert list(tmp_path.glob("unfinished/**/downloaded/*"))
    assert Store(tmp_path).first([GOOD])[0] == GOOD


def test_a_cached_second_choice_does_not_take_the_place_of_the_first(hub, tmp_path):
    Store(tmp_path).prepare(GOOD)
    assert Store(tmp_path).first([BETTER, GOOD])[0] == BETTER


def test_an_interrupted_conversion_leaves_no_model(hub, tmp_path):
    def interrupted(source, folder):
        (folder / "half").write_bytes(b"x")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Store(tmp_path).prepare(GOOD, interrupted)
    assert not Store(tmp_path).holds(GOOD)
    assert not (Store(tmp_path).prepare(GOOD) / "half").exists()


def test_two_processes_convert_a_model_once(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "weights").write_bytes(WEIGHTS)
    program = """
import pathlib, sys, time
from vivavoce.models.catalogue import Model
from vivavoce.models.store import Store
root = pathlib.Path(sys.argv[1])
def convert(source, folder):
    print("converted"); time.sleep(0.5); (folder / "out").write_bytes(b"whole")
model = Model("own", "test", str(root / "own"), ("weights",))
print((Store(root / "cache").prepare(model, convert) / "out").read_text())
"""
    command = [sys.executable, "-c", program, str(tmp_path)]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    said = sorted(word for process in processes for word in process.communicate()[0].split())
    assert said == ["converted", "whole", "whole"]


def test_a_folder_that_lacks_a_file_is_told_which(tmp_path):
    with pytest.raises(ModelError, match="has no weights"):
        Store(tmp_path / "cache").prepare(Model("own", "test", str(tmp_path), ("weights",)))


@pytest.mark.parametrize("stage", stages())
def test_every_model_in_the_catalogue_has_its_own_name_and_a_commercial_licence(stage):
    models = catalogue(stage)
    assert len({model.key for model in models}) == len(models)
    assert not [model.name for model in models if model.quality and "NC" in model.licence]


def test_files_put_in_by_hand_serve_though_the_hub_refused_them(hub, tmp_path):
    Store(tmp_path).first([REFUSED, GOOD])
    (tmp_path / REFUSED.repo).mkdir(parents=True)
    (tmp_path / REFUSED.repo / "weights").write_bytes(WEIGHTS)
    assert Store(tmp_path).first([REFUSED, GOOD])[0] == REFUSED


def test_the_list_of_models_loses_no_letter_at_80_columns(tmp_path):
    environment = os.environ | {"COLUMNS": "80", "VIVAVOCE_MODELS": str(tmp_path)}
    command = [sys.executable, "-m", "vivavoce", "models", "list"]
    table = subprocess.run(command, env=environment, capture_output=True, text=True).stdout
    rows = {row.split()[0][:30]: row for row in table.splitlines() if row.strip()}
    assert "…" not in table
    for model in Store(tmp_path).models():
        assert model.licence.split()[0] in rows[model.name[:30]]  # A longer name takes two rows.


@pytest.mark.skipif(os.name != "posix", reason="it looks at permission bits")
def test_whoever_can_read_the_cache_can_read_its_models(hub, tmp_path):
    def convert(source, folder):
        (folder / "weights").touch(0o600)

    folder = Store(tmp_path).prepare(GOOD, convert)
    assert (folder / "weights").stat().st_mode & 0o444 == folder.stat().st_mode & 0o444
