"""Bringing a job that version 0.1.0 stored into today's form."""

import json
import logging
from pathlib import Path
from typing import Any

from vivavoce.errors import VivavoceError
from vivavoce.files import read_json, write_text
from vivavoce.jobs.receipt import receipt_in
from vivavoce.privacy import public_name
from vivavoce.server.fields import cleaned
from vivavoce.server.files.records import FILES, JobOptions
from vivavoce.server.refusals import public

logger = logging.getLogger(__name__)


def migrate(record: Path) -> None:
    """Move unrendered edits from the record into the document, and remove control characters."""
    try:
        if "version" in (job := cleaned(read_json(record))):
            return
        edits, document = job.pop("edits", []), record.with_name(FILES) / job["document"]
        if job["revision"] and _mend(document, edits):
            job["state"] = "queued"
        if job["revision"] and (made := receipt_in(document)):  # The defaults have changed.
            sound = JobOptions.of(made).model_dump(include={"background", "loudness", "quality"})
            job["options"] |= {k: job["options"].get(k) or value for k, value in sound.items()}
        error = job["error"] and public(job["error"])
        write_text(record, json.dumps(job | {"error": error, "version": 0}, ensure_ascii=False))
    except (VivavoceError, LookupError, TypeError, AttributeError):
        logger.warning("%s is damaged, and is left as it is", record)


def _mend(path: Path, edits: list[dict[str, Any]]) -> bool:
    """Whether the document has changed, and must be rendered."""
    stored = read_json(path)
    document = cleaned(stored)
    for edit in edits:
        if edit["voice"]:
            document["speakers"].setdefault(edit["speaker"], {})["voice"] = edit["voice"]
        for sentence in document["sentences"]:
            if sentence["id"] != edit["sentence"]:
                continue
            sentence["speaker"] = edit["speaker"] or sentence["speaker"]
            for side in ("source", "target"):
                if edit[side] is not None and sentence[side]:
                    sentence[side]["text"] = edit[side]
    for sentence in document["sentences"]:
        sentence["speaker"] = sentence["speaker"].strip() or "A"
    changed = bool(document != stored)
    document["models"] = {stage: public_name(name) for stage, name in document["models"].items()}
    if document != stored:
        write_text(path, json.dumps(document, ensure_ascii=False, indent=1))
    return changed
