"""The cache of converted models: safe when interrupted or shared, and offline once filled.

A model's folder appears whole, with a receipt. Reading one takes no lock and no network, so a
filled cache can be copied to another machine, or be read-only.
"""

import json
import logging
import math
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from vivavoce.errors import ModelError, ModelUnavailableError
from vivavoce.models.catalogue import Model, alternatives, catalogue, shards, stages
from vivavoce.models.receipt import RECEIPT, damaged_file, recipe_of, write_receipt
from vivavoce.progress import Progress, Reporter, silent

log = logging.getLogger(__name__)

Converter = Callable[[Path, Path], None]
"""Reads the publisher's files in the first folder, and fills the second.

It raises `ModelError` if the model fails its check.
"""

_LONGEST_WAIT_S = 24 * 3600  # before the hub is asked again for a model that it refused
_FITTING = "Preparing the models for this processor, which is done only once"
_OUTAGE_S = 30  # For this long after the hub was out of reach, nothing else is asked of it.


class Store:
    """With `recheck`, past refusals are forgotten and every cached file is read in full."""

    def __init__(
        self,
        folder: Path | None = None,
        *,
        offline: bool = False,
        report: Reporter = silent,
        recheck: bool = False,
    ) -> None:
        chosen = folder or os.environ.get("VIVAVOCE_MODELS")
        self.folder = Path(chosen or user_cache_path("vivavoce", appauthor=False)).expanduser()
        self.offline = offline
        self.report = report
        self.recheck = recheck
        self._missed: dict[tuple[str, tuple[str, ...]], Model] = {}  # by what is downloaded
        self._outage = -math.inf, ""  # its time and message

    def path(self, model: Model) -> Path:
        """The model's folder. Releases with different recipes can share a cache."""
        plain = self.folder / model.stage / model.key
        beside = plain.with_name(f"{model.key}@{model.recipe}")
        return beside if beside.exists() or recipe_of(plain) not in (None, model.recipe) else plain

    def holds(self, model: Model) -> bool:
        return not damaged_file(self.path(model), thorough=self.recheck)

    def first(
        self, choices: Sequence[Model], convert: Converter | None = None
    ) -> tuple[Model, Path]:
        """The first choice that can be had. A later one is not preferred for being cached."""
        errors: list[ModelUnavailableError] = []
        for model in choices:
            try:
                if reason := self._standing_refusal(model):
                    again = f"{reason} (`vivavoce models fetch` tries again)"
                    raise ModelUnavailableError(again, refused=True)
                folder = self.prepare(model, convert)
            except ModelUnavailableError as error:
                if not self.may_replace(error):
                    raise
                self._missed[model.repo, model.files] = model
                errors.append(error)
                continue
            if errors:
                log.warning("Using %s, because %s.", model.name, errors[0])
            return model, folder
        reasons = "; ".join(dict.fromkeys(map(str, errors)))
        raise ModelUnavailableError(reasons, refused=all(error.refused for error in errors))

    def may_replace(self, error: ModelUnavailableError) -> bool:
        """Whether another model may stand in. Offline, one that was never fetched stops the run."""
        return error.refused or not self.offline

    def prepare(self, model: Model, convert: Converter | None = None) -> Path:
        """The model's folder, downloaded and converted if need be."""
        if not self.holds(model):
            try:
                if self.offline and not self.path(model).exists():
                    self._source(model)  # raises before a read-only cache can refuse a lock
                with self._locked(model):
                    # Another process may have been faster.
                    if damaged := damaged_file(self.path(model), thorough=self.recheck):
                        if self.path(model).exists():
                            log.warning("%s is damaged, so %s is rebuilt.", damaged, model.name)
                        self._build(model, convert)
            except ModelUnavailableError:
                self._missed[model.repo, model.files] = model
                raise
        return self.path(model)

    def derive(self, folder: Path, build: Callable[[Path], None]) -> Path | None:
        """A folder that this machine fills for itself; None if that fails."""
        if damaged_file(folder, thorough=self.recheck):
            from filelock import FileLock

            try:
                with FileLock(folder.with_suffix(".lock")):
                    if damaged_file(folder, thorough=self.recheck):
                        self._fill(folder, build)
            except Exception as error:  # noqa: BLE001  Such folders only make the work faster.
                log.warning("This will run slower, since %s cannot be made: %s", folder, error)
                return None
        return folder

    def _fill(self, folder: Path, build: Callable[[Path], None]) -> None:
        """In place: until it has its receipt, nobody reads it."""
        self.report(Progress(_FITTING, 0, None))
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            build(folder)
            write_receipt(folder, 0)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self.report(Progress(_FITTING, 1, 1))

    def missed(self, wanted: Iterable[Model]) -> list[dict[str, Any]]:
        """Those that could not be had, as JSON to keep beside a result.

        Only the `wanted` count, since one store serves many jobs.
        """
        missed = (self._missed.get((model.repo, model.files)) for model in wanted)
        return [
            {"name": m.name, "stage": m.stage, "repo": m.repo, "files": m.files, "recipe": m.recipe}
            for m in dict.fromkeys(missed)
            if m and not m.is_local
        ]

    def can_now_get(self, missed: Iterable[Mapping[str, Any]]) -> bool:
        """Whether one of them can be had now, so that a result made without it is out of date.

        It downloads nothing, and asks the hub at most once for each.
        """
        for model in (Model(**{**entry, "files": tuple(entry["files"])}) for entry in missed):
            if self.holds(model):
                return True
            if self._standing_refusal(model):
                continue
            if not model.missing(self.folder / model.repo):
                return True
            if not self.offline:
                from vivavoce.models.hub import find_pinned

                with suppress(ModelUnavailableError, OSError), self._asking_the_hub(model):
                    if any(find_pinned(model.repo, n) for n in alternatives(model.files[0])):
                        return True
        return False

    def models(self) -> list[Model]:
        """The catalogue, and then whatever else the cache holds."""
        listed = [model for stage in stages() for model in catalogue(stage)]
        others = {receipt.parent for receipt in self.folder.glob(f"*/*/{RECEIPT}")}
        return listed + [
            Model(p.name.partition("@")[0], p.parent.name, p.name, (), recipe=recipe_of(p) or 0)
            for p in sorted(others - {self.path(model) for model in listed})
        ]

    def remove(self, model: Model) -> bool:
        """Delete a model, and say whether it was there."""
        with self._locked(model):
            found = self.path(model).exists()
            shutil.rmtree(self.path(model), ignore_errors=True)
            shutil.rmtree(self._scratch(model), ignore_errors=True)
            self._refusal_file(model).unlink(missing_ok=True)
        return found

    def _scratch(self, model: Model) -> Path:
        return self.folder / "unfinished" / model.stage / model.key

    def _refusal_file(self, model: Model) -> Path:
        return self.folder / model.stage / f"{model.key}.refused"

    def _refusal(self, model: Model) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            refusal: dict[str, Any] = json.loads(self._refusal_file(model).read_bytes())
            if refusal.get("recipe") == model.recipe:
                return refusal
        return {}

    def _refuse(self, model: Model, reason: str, *, for_good: bool = False) -> None:
        """Wait as long again as the model has been refused so far; one refusal delays nothing."""
        now = time.time()
        since = self._refusal(model).get("since", now)
        until = math.inf if for_good else now + min(now - since, _LONGEST_WAIT_S)
        refusal = {"reason": reason, "recipe": model.recipe, "since": since, "until": until}
        self._refusal_file(model).write_text(json.dumps(refusal), encoding="utf-8")

    def _standing_refusal(self, model: Model) -> str | None:
        """Why the model is not worth asking for now. Offline, a refusal does not expire."""
        refusal = {} if self.recheck else self._refusal(model)
        if not refusal or (time.time() >= refusal["until"] and not self.offline):
            return None
        at_hand = self.holds(model) or not model.missing(self.folder / model.repo)
        return None if at_hand else str(refusal["reason"])

    @contextmanager
    def _asking_the_hub(self, model: Model) -> Iterator[None]:
        when, message = self._outage
        if time.monotonic() - when < _OUTAGE_S:
            raise ModelUnavailableError(message)
        try:
            yield
        except ModelUnavailableError as error:
            if error.refused:
                shutil.rmtree(self._scratch(model), ignore_errors=True)
                self._refuse(model, str(error))
            else:
                self._outage = time.monotonic(), str(error)
            raise

    @contextmanager
    def _locked(self, model: Model) -> Iterator[None]:
        from filelock import FileLock

        try:
            (self.folder / model.stage).mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / model.stage / f"{model.key}.lock"):
                yield
        except OSError as error:
            raise ModelError(f"cannot keep {model.name} in {self.folder}: {error}") from error

    def _build(self, model: Model, convert: Converter | None) -> None:
        source = self._source(model)
        draft = self._scratch(model) / "converted"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        self.report(Progress(f"Preparing {model.name}", 0, None))
        try:
            if convert:
                convert(source, draft)
            else:
                for name in model.present(source):
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source / name, draft / name)
        except (OSError, MemoryError, ModelUnavailableError):
            raise  # The model is not at fault.
        except (ImportError, AttributeError) as error:  # Nor here, so its download is kept.
            raise ModelError(
                f"cannot prepare {model.name}; an installed package may be too new or old: {error}"
            ) from error
        except Exception as error:  # Each format's reader has its own way to reject a bad file.
            shutil.rmtree(self._scratch(model))
            reason = f"{model.name} cannot be used: {error}"
            if source != self.folder / model.repo:  # The same download would fail again.
                self._refuse(model, reason, for_good=True)
            raise ModelUnavailableError(reason, refused=True) from error
        write_receipt(draft, model.recipe)
        folder = self.path(model)
        shutil.rmtree(folder, ignore_errors=True)
        draft.replace(folder)
        shutil.rmtree(self._scratch(model))
        self._refusal_file(model).unlink(missing_ok=True)
        self.report(Progress(f"Preparing {model.name}", 1, 1))

    def _source(self, model: Model) -> Path:
        """The publisher's files: in the user's folder, put in the cache by hand, or downloaded."""
        local = self.folder / model.repo  # An absolute `repo` stands for itself.
        missing = model.missing(local)
        if not missing:
            return local
        if model.is_local:
            raise ModelError(f"{local} has no {' or '.join(alternatives(missing[0]))}")
        if self.offline:
            raise ModelUnavailableError(
                f"{model.name} is not in {self.folder}; `vivavoce models fetch` gets it"
            )
        from vivavoce.models.hub import download

        folder = self._scratch(model) / "downloaded"

        def fetch(entry: str) -> None:
            for name in alternatives(entry):
                if download(model.repo, name, folder, self.report):
                    for shard in shards(folder / name):
                        fetch(shard)
                    return
            if not entry.endswith("?"):
                raise ModelUnavailableError(f"the hub has no {model.repo}/{entry}", refused=True)

        with self._asking_the_hub(model):
            for entry in model.files:
                fetch(entry)
        return folder
