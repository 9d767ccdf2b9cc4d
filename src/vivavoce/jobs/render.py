"""A document's files, made again after edits. Only the sentences that changed are spoken."""

import logging
import threading
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from vivavoce.audio.video import CONTAINERS
from vivavoce.document import Document, Media, Speaker
from vivavoce.errors import InputError
from vivavoce.files import read_json, write_text
from vivavoce.formats.document import from_data, read_document, to_json
from vivavoce.jobs.inputs import is_text, recording_of
from vivavoce.jobs.job import Outcome
from vivavoce.jobs.locations import Locations
from vivavoce.jobs.outputs import Outputs
from vivavoce.jobs.plan import BURNED, FORMATS, Job, chosen_formats, format_of
from vivavoce.jobs.receipt import (
    Receipt,
    digest,
    named,
    noted,
    read_receipt,
    receipt_in,
    recipe,
    restored,
    takes,
    version,
)
from vivavoce.jobs.removed import noted_speech, redacted, removed_spans
from vivavoce.jobs.review import corrected_files, keep_sheets, reviewed
from vivavoce.jobs.targets import update_videos
from vivavoce.jobs.workspace import workspace
from vivavoce.options import Options
from vivavoce.pipeline import Pipeline
from vivavoce.privacy import public_name
from vivavoce.progress import Reporter, silent

logger = logging.getLogger(__name__)


def render(
    path: str | Path,
    pipeline: Pipeline | None = None,
    formats: str | Iterable[str] | None = None,
    *,
    folder: str | Path | None = None,
    names: Mapping[str, str] | None = None,
    review: str | Path | None = None,
    edited: Document | None = None,
    force: bool = False,
    cancel: threading.Event | None = None,
    report: Reporter = silent,
    **changes: Any,
) -> Outcome:
    """Bring a document and the files beside it up to date, or write them into `folder`.

    The options are the pipeline's, or else those that made the document; keywords change them.
    `names` are replaced throughout, and `formats` are written as well as those that are there.
    Corrections are taken from `review` and, unless forced, from the subtitles and sheets beside it.
    `edited` takes the place of what the file holds, as if `save_edits` had written it.
    """
    path = Path(path)
    if path.suffix.lower() != ".json":
        raise InputError(f"{path} is not a document; give the .json file that `translate` wrote")
    saved, stored = version(path), Locations(path.with_suffix(""))
    document, made = stored.resolve(edited or read_document(path)), receipt_in(path) or Receipt()
    made = replace(made, options=stored.resolve_options(made.options))
    before = _options(path, document, made)
    reviews = [] if force else corrected_files(path.with_suffix(""))
    reviews += [Path(review)] if review and Path(review) not in reviews else []
    taken = tuple(map(digest, reviews))
    document = reviewed(document, reviews, before, made)
    if pipeline is None:
        pipeline = Pipeline(before, report=report, **changes)
    else:
        to = before.to or pipeline.options.to
        pipeline = pipeline.replace(to=to, start=before.start, end=before.end).replace(**changes)
    options, stem = pipeline.options, Path(folder or path.parent) / path.stem
    recording = _recording(path, document)
    job = Job(path, stem, _formats(formats, stem, made, options, recording), recipe(options), force)
    job = replace(job, reviews=taken, version=saved)
    outputs, locations = Outputs.of(job, recording, options).naming(document), Locations(stem)

    def published(done: Document) -> Document:
        media = replace(document.media, path=str(recording) if recording else None)
        done = locations.publish(redacted(replace(done, media=media)))
        return done if recording else replace(done, media=_without_folders(document.media))

    pipeline = pipeline.replace(report=report)
    with workspace(stem, job.recipe, path.with_suffix("")) as work:
        if outputs.spoken:
            outputs.copy_sound(work)  # It goes on beside the rest, until the mix needs it.
        outputs.protect(job)
        pipeline.load_for_edits(document, speak=outputs.spoken and not changes.get("voice"))
        new = pipeline.revise(document, names or {}, changes.keys(), recording)
        pairs = zip(document.sentences, new.sentences, strict=True)
        changed = tuple(b.id for a, b in pairs if (a.target, a.flags) != (b.target, b.flags))
        new = _recast(new, changes.get("voice"))
        outputs = replace(outputs, removed=removed_spans(made, new, recording))
        new = _unplace_changed(new, made.takes.split() if outputs.spoken else (), options)
        if outputs.spoken:
            media = replace(new.media, path=str(recording)) if recording else None
            run = pipeline.dub(new, media=media, cache=work, cancel=cancel)
            with closing(run):
                done = outputs.draft(work, run, lambda: published(run.document), cancel)
            respoken = run.synthesized
        else:
            done, respoken = outputs.draft(work, (), lambda: published(new)), ()
        receipt = replace(
            made,
            input=made.input or path.name,
            recipe=made.recipe if noted(options) == made.options else "",
            options=locations.publish_options(noted(options)),
            speech=noted_speech(made, done.sentences, outputs.removed),
            paths=locations.far,
            edited=bool(made.edited or names or reviews or edited)
            or digest(path) != made.files.get("json"),
        )
        keep_sheets(reviews, outputs.paths)
        outputs.commit(job, work, done, receipt)
    files = (*outputs.paths, *update_videos(stem))
    return Outcome(path, files, done, respoken=respoken, changed=changed)


def save_edits(path: str | Path, document: Document) -> None:
    """Write an edited document over the one it came from, so that `render` sees what changed."""
    path = Path(path)
    receipt = receipt_in(path)
    stored = read_json(path)  # Only its head is built, since the rest is long and will be gone.
    head = stored | {"sentences": []} if isinstance(stored, dict) else stored
    document = replace(document, media=from_data(head, str(path)).media)
    write_text(path, to_json(document, receipt.to_data() if receipt else None))


def _options(path: Path, document: Document, made: Receipt) -> Options:
    """The options that made a document, as far as they are known and still apply."""
    targets = (sentence.target.language for sentence in document.sentences if sentence.target)
    try:
        return restored(replace(made, options={"to": next(targets, None), **made.options}))
    except TypeError as error:
        raise InputError(f"{path}: receipt.options: a value is of the wrong type") from error


def _recording(path: Path, document: Document) -> Path | None:
    recording, noted_path = recording_of(document, path.parent), document.media.path
    if noted_path and not recording and not is_text(Path(noted_path)):
        logger.warning(
            "%s is not there, so its sound and picture are left out; correct media.path in %s",
            noted_path,
            path.name,
        )
    return recording


def _without_folders(media: Media) -> Media:
    """For a recording that is not there. A relative path tells nothing of the user's folders."""
    far = media.path and (PureWindowsPath(media.path).is_absolute() or media.path[0] == "/")
    return replace(media, path=public_name(media.path or "")) if far else media


def _formats(
    asked: str | Iterable[str] | None,
    stem: Path,
    made: Receipt,
    options: Options,
    recording: Path | None,
) -> tuple[str, ...]:
    """No file of ours is left to disagree with the document."""
    there = [name for name in read_receipt(stem).suffixes if named(stem, name).exists()]
    before = list(map(format_of, [*there, *(made.files if asked is None else ())]))
    known = [
        name
        for name in FORMATS
        if name in before and (recording or name not in (*CONTAINERS, BURNED))
    ]
    more = chosen_formats(asked, options) if asked is not None or not made.files else ()
    return (*known, *more, "json")


def _unplace_changed(document: Document, unchanged: Iterable[str], options: Options) -> Document:
    """A sentence keeps its place in the dub only if nothing has changed that shapes its sound."""
    known, pairs = set(unchanged), zip(document.sentences, takes(document, options), strict=True)
    sentences = (sentence if take in known else sentence.unplaced() for sentence, take in pairs)
    return replace(document, sentences=tuple(sentences))


def _recast(document: Document, voice: str | None) -> Document:
    """With an entry for each speaker that a person added, and the voice now asked for."""
    speakers = dict(document.speakers)
    for sentence in document.sentences:
        speakers.setdefault(sentence.speaker, Speaker())
    if voice:
        speakers = {name: replace(speaker, voice=voice) for name, speaker in speakers.items()}
    return replace(document, speakers=speakers)
