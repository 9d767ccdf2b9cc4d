"""Pins catalogue models to the revision and digests that the hub serves today.

python scripts/pin_models.py whisper-small kokoro    # with no names, the whole catalogue
"""

import json
import sys

from vivavoce.errors import ModelUnavailableError
from vivavoce.models.catalogue import PINS, alternatives, catalogue, pins, stages
from vivavoce.models.hub import find

wanted, found = sys.argv[1:], {}
for model in (m for stage in stages() for m in catalogue(stage) if not wanted or m.name in wanted):
    try:
        for name in (name for entry in model.files for name in alternatives(entry)):
            # The models of one repository share a revision.
            revision = found.get(model.repo, {}).get("revision", "main")
            if remote := find(model.repo, name, revision):
                found.setdefault(model.repo, {"revision": remote.revision})[name] = remote.digest
    except ModelUnavailableError as error:
        print(f"{model.name} is not pinned: {error}", file=sys.stderr)
PINS.write_text(json.dumps(dict(sorted((pins() | found).items())), indent=1) + "\n", "utf-8")
