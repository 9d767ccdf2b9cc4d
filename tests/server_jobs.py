"""Jobs on a test server."""

import json
import time

LINES = [
    ("Good morning, and welcome to Pekin.", "Guten Morgen, und willkommen in Pekin."),
    ("We have 3 rooms.", "Wir haben 4 Zimmer."),
    ("Pekin is a large city.", "Pekin ist eine große Stadt."),
]


def upload(client, name, content, files=None, **fields):
    answer = client.post("/v1/jobs", files={"file": (name, content), **(files or {})}, data=fields)
    assert answer.status_code == 202, answer.text
    return f"/v1/jobs/{answer.json()['id']}"


def settled(client, path):
    while (job := client.get(path).json())["state"] in ("queued", "running"):
        time.sleep(0.05)
    assert job["state"] == "done", job
    return job


def sentences(client, path):
    return client.get(f"{path}/document").json()["sentences"]


def texts(client, path, side="target"):
    return [sentence[side]["text"] for sentence in sentences(client, path)]


def document(lines=LINES, languages=("en", "de"), slot_s=4, **rest):
    """As JSON, with a slot for each pair of texts. The second sentence is Bo's."""

    def sentence(index, source, target=None):
        times = {"start": index * slot_s + 0.5, "end": (index + 1) * slot_s - 0.5}
        return {
            "speaker": "Bo" if index == 1 else "A",
            "confidence": 0.3 if index == 2 else 0.95,
            "source": {"language": languages[0], "text": source, **times},
            "target": target and {"language": languages[1], "text": target},
        }

    listed = [sentence(index, *line) for index, line in enumerate(lines)]
    voices = {"A": {"voice": "espeak"}, "Bo": {"voice": "espeak+f2"}}  # They are the quickest.
    whole = {"media": {"duration": len(lines) * slot_s}, "speakers": voices, "sentences": listed}
    return json.dumps(whole | rest)


def finished_job(client, files=None, name="tour.json", **settings):
    """A job with known texts, which needs no recogniser."""
    path = upload(client, name, document(**settings), files, background="none")
    settled(client, path)
    return path
