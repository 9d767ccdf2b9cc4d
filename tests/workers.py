"""Work for other processes, which must be able to import it."""

import logging
import os

from vivavoce.errors import InputError


def chore(pipeline, item):
    kind, folder = item
    if kind == "fails":
        raise InputError("bad")
    if kind == "always dies" or (kind == "dies once" and not (folder / kind).exists()):
        (folder / kind).touch()
        os._exit(9)
    logging.getLogger("vivavoce.chore").warning("a notice")
    return pipeline.options.to


def die_on(name, witness):
    """Make this worker die without warning, halfway through the job for the input `name`."""
    from vivavoce.jobs.outputs import Outputs

    commit = Outputs.commit

    def fatal(outputs, job, work, document, receipt):
        if receipt.input == name and not witness.exists():
            witness.touch()
            os._exit(9)
        commit(outputs, job, work, document, receipt)

    Outputs.commit = fatal


def reads_glossary(pipeline, _):
    return [form.text for form in pipeline._backends.glossary.forms("en")]
