"""`vivavoce train`: each command adds one part to a pack."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer, echo

app = Typer(help="Train a part of a pack from your own recordings or text.", no_args_is_help=True)

Pack = Annotated[Path, Option("--output", "-o", help="The pack to add the part to.")]
From = Annotated[
    str | None,
    Option("--from", metavar="LANG", help="The corpus's language, if it names none or several."),
]
To = Annotated[
    str | None, Option(metavar="LANG", help="The translations' language, if there are several.")
]
States = Annotated[int, Option(help="States a word; a short word gets fewer.")]


@app.command()
def recognizer(
    corpus: Annotated[Path, Argument(help="A corpus with `audio` and `text`.")],
    pack: Pack,
    language: From = None,
    noise: Annotated[
        str,
        Option(
            metavar="FOLDER|babble|none",
            help="What to train in: recordings of noise, or babble mixed from the corpus.",
        ),
    ] = "babble",
    grammar: Annotated[
        Literal["auto", "loop", "bigram"],
        Option(help="Any word after any other, or the transcripts' bigram if they are phrases."),
    ] = "auto",
    states: States = 16,
) -> None:
    """Learn to recognise a small vocabulary from minutes of recordings, in any language."""
    from vivavoce.cli.console import progress_bars
    from vivavoce.packs.words.train.recognizer import Noise, train_recognizer

    named: dict[str, Noise] = {"babble": "babble", "none": "none"}
    with progress_bars() as report:
        made = train_recognizer(
            corpus,
            pack,
            language=language,
            noise=named.get(noise, Path(noise)),
            grammar=grammar,
            states=states,
            report=report,
        )
    styles = "clean and in noise" if made.multi_style else "clean only"
    echo(
        f"Recogniser for {made.words} words in {made.language}, from {made.recordings} "
        f"recordings ({made.seconds:.0f} s), {styles}, with a word {made.grammar}."
    )
    echo(f"Use it with --pack {pack}")


@app.command()
def voice(
    corpus: Annotated[
        Path, Argument(help="A corpus with `audio` and `text`, or spoken translations.")
    ],
    pack: Pack,
    to: Annotated[
        str | None,
        Option(metavar="LANG", help="Learn from the `target_audio`, which is in this language."),
    ] = None,
    language: From = None,
    speaker: Annotated[
        str | None, Option(help="Whose voice; by default, who has the most rows.")
    ] = None,
    states: States = 32,
) -> None:
    """Learn a voice for a small vocabulary from one person's recordings."""
    from vivavoce.cli.console import progress_bars
    from vivavoce.packs.words.train.voice import train_voice

    with progress_bars() as report:
        made = train_voice(
            corpus, pack, to=to, language=language, speaker=speaker, states=states, report=report
        )
    echo(
        f"Voice for {made.words} words in {made.language}, from {made.recordings} "
        f"recordings ({made.seconds:.0f} s) of {made.speaker or 'one speaker'}."
    )
    echo(f"Use it with --pack {pack}")


@app.command()
def prosody(
    corpus: Annotated[
        Path, Argument(help="A corpus with `audio`, `text`, `target_audio` and a translation.")
    ],
    pack: Pack,
    to: To = None,
    language: From = None,
    glossary: Annotated[
        Path | None, Option(help="Word-for-word rules that replace the learned ones.")
    ] = None,
    alpha: Annotated[float, Option(help="The ridge penalty.")] = 10.0,
) -> None:
    """Learn each word's translation, and how its duration and power carry over."""
    from vivavoce.cli.console import progress_bars
    from vivavoce.packs.words.train.prosody import train_prosody

    with progress_bars() as report:
        made = train_prosody(
            corpus, pack, to=to, language=language, glossary=glossary, alpha=alpha, report=report
        )
    echo(
        f"Prosody for {made.pairs} pairs of words and {made.rules} rules, "
        f"{made.language} to {made.to}, from {made.recordings} pairs of recordings."
    )
    echo(f"Use it with --pack {pack}")


@app.command()
def sentences(
    corpus: Annotated[Path, Argument(help="A corpus with `text`, or a .txt file of prose.")],
    pack: Pack,
    language: Annotated[
        str | None, Option("--from", metavar="LANG", help="The text's language, if it names none.")
    ] = None,
) -> None:
    """Learn where sentences end in your kind of speech, from its text."""
    from vivavoce.cli.console import progress_bars
    from vivavoce.packs.sentences.train import train_sentences

    with progress_bars() as report:
        made = train_sentences(corpus, pack, language=language, report=report)
    for fitted in made.languages:
        before = "" if fitted.f1_before is None else f" ({fitted.f1_before:.2f} before)"
        echo(
            f"{fitted.language}: {fitted.sentences} sentences. Boundary F1 on held-out text, "
            f"from the words alone: {fitted.f1_after:.2f}{before}."
        )
    echo("Pauses: fitted to the word times." if made.pauses else "Pauses: unchanged.")
    echo(f"Use it with --pack {pack}")


@app.command()
def translator(
    corpus: Annotated[Path, Argument(help="A corpus with `text` and its translation.")],
    pack: Pack,
    to: To = None,
    language: From = None,
    parallel: Annotated[
        Path | None, Option(help="More pairs of sentences, as CSV or TSV, to learn words from.")
    ] = None,
    glossary: Annotated[
        Path | None, Option(help="Terms and their translations, as CSV or TSV.")
    ] = None,
    general: Annotated[
        bool, Option("--general", help="In use, ask a general translator about unknown words.")
    ] = False,
) -> None:
    """Learn to translate one domain both ways from a few hundred sentences, and to hear it."""
    from vivavoce.cli.console import progress_bars
    from vivavoce.packs.concepts.train.translator import train_translator

    with progress_bars() as report:
        made = train_translator(
            corpus,
            pack,
            to=to,
            language=language,
            parallel=parallel,
            general=general,
            glossary=glossary,
            report=report,
        )
    echo(
        f"{made.language} to {made.to} and back: {made.sentences} sentences, {made.words} words, "
        f"{made.concepts} concepts, {made.intents} intents."
    )
    echo(f"Use it with --pack {pack}")


@app.command()
def lexicon(
    corpus: Annotated[
        Path, Argument(help="Rows of `audio` or `phones` with `translations`; or ELAN files.")
    ],
    pack: Pack,
    language: From = None,
    spelling: Annotated[
        str | None,
        Option(help="latin (for speech), ipa (for typed phones), a language's code, or a table."),
    ] = None,
    oidx: Annotated[
        float | None, Option(help="Split clusters above this outlier index; 2 for speech.")
    ] = None,
    ngram: Annotated[int, Option(help="1 favours frequent words; 0 makes all alike.")] = 1,
    monolingual: Annotated[
        bool, Option("--monolingual", help="Cut words without the prompts' help, as a baseline.")
    ] = False,
    tier: Annotated[
        list[str] | None,
        Option(help="An ELAN tier to read, as fr=TIER or phones=TIER; repeatable."),
    ] = None,
    media: Annotated[Path | None, Option(help="Where the ELAN files' recordings are now.")] = None,
    recordings: Annotated[
        bool, Option("--recordings", help="Put people's recordings into the dictionary page.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Replace an edited discovered.jsonl or dictionary page.")
    ] = False,
    offline: Annotated[bool, Option("--offline", help="Use cached models only.")] = False,
) -> None:
    """Discover the words of an unwritten language from spoken translations."""
    from vivavoce.cli.console import progress_bars
    from vivavoce.models.store import Store
    from vivavoce.packs.lexicon.dictionary_page import PAGE
    from vivavoce.packs.lexicon.storage import LEXICON
    from vivavoce.packs.lexicon.train.train import train_lexicon

    with progress_bars() as report:
        made = train_lexicon(
            corpus,
            pack,
            language=language,
            spelling=spelling,
            oidx=oidx,
            ngram=ngram,
            prompted=not monolingual,
            tiers=tier or (),
            media=media,
            recordings=recordings,
            force=force,
            store=Store(offline=offline, report=report),
            report=report,
        )
    echo(
        f"{made.rows} sentences, {made.tokens} words, {made.entries} entries, "
        f"with meanings in {', '.join(made.languages)}."
    )
    if made.checked:
        echo(f"Corrected entries kept: {made.checked}.")
    echo(f"Browse {pack / PAGE}, and correct {pack / LEXICON}.")
    echo("`vivavoce export --formats next` lists what to correct and record first.")
    if not recordings:
        echo("The pack holds no recordings. `vivavoce export --formats html` adds them to a page.")
    echo(f"Use it with --pack {pack}")
