"""Finding the words: cut the phones, cluster the pieces, and listen again with what was found."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise

from vivavoce.models.runtime import usable_cores
from vivavoce.packs.lexicon.discovery.clustering import cluster
from vivavoce.packs.lexicon.discovery.segmentation import segment
from vivavoce.packs.lexicon.discovery.word_sampler import LONGEST
from vivavoce.packs.lexicon.phone_set import fold
from vivavoce.packs.lexicon.phones import PhoneAdaptation, phone_scores
from vivavoce.packs.lexicon.recognizer import NOVELTY, weights
from vivavoce.packs.lexicon.search import DecodedWord, Search, align
from vivavoce.packs.lexicon.storage import Entry, Lexicon
from vivavoce.packs.lexicon.train.takes import LexiconTake
from vivavoce.packs.lexicon.translator import stems
from vivavoce.parallel import ordered_map
from vivavoce.progress import Progress, Reporter, silent
from vivavoce.protocols import Phones

OIDX = 2.0

_FREQUENT = 5
_AFTER_PAUSE = 20.0  # factors on the odds that a word starts
_AT_CHECKED = 5.0
_SHORTEST_CHECKED = 3  # phones; a shorter word occurs inside too many others


def discover(
    takes: Sequence[LexiconTake],
    corrections: Lexicon,
    *,
    oidx: float | None = None,
    ngram: int = 1,
    prompted: bool = True,
    report: Reporter = silent,
) -> PhoneAdaptation | None:
    """Give every take its words. Returns how the speakers sound, if there is any speech."""
    heard, adaptation = [take for take in takes if not take.typed], None
    corrections = _in_phone_set(corrections) if heard else corrections
    checked = {entry.pronunciation for entry in corrections.entries}
    report(Progress("Finding words", 0, 4))
    if heard:
        # A rough cut tells which phones follow which, and that sharpens the phones themselves.
        segment_takes(takes, checked, prompted, chains=1)
        search = Search(weights(dictionary(takes, corrections, None), 1), novelty=1)
        _decode_again(heard, search, None)
        adaptation = _adaptation(takes)
        _decode_again(heard, search, adaptation)
    report(Progress("Finding words", 1, 4))
    segment_takes(takes, checked, prompted)
    report(Progress("Finding words", 3, 4))
    if heard:
        entries = dictionary(takes, corrections, oidx or OIDX)
        _decode_again(heard, Search(weights(entries, ngram), NOVELTY), adaptation)
    elif oidx:  # A linguist's distinctions are real, so typed phones are merged only on request.
        means = _means(takes, checked, oidx)
        for take in takes:
            take.words = [means[word] for word in take.words]
    for take in takes:
        if take.typed and take.hidden is not None:
            said = [fold("".join(word)) or ("ə",) for word in take.words]
            take.timed = align(said, phone_scores(take.hidden))
    report(Progress("Finding words", 4, 4))
    return adaptation or _adaptation(takes)


def segment_takes(
    takes: Sequence[LexiconTake], checked: Collection[Phones], prompted: bool, chains: int = 5
) -> None:
    """Cut each take's phones into words anew."""
    strings = [sum(take.words, ()) for take in takes]
    prompts = [[stems(text, tag) for tag, text in t.row.translations.items()] for t in takes]
    spans = [[span for word in take.timed for span in pairwise(word.edges)] for take in takes]
    odds = [_odds(string, times, checked) for string, times in zip(strings, spans, strict=True)]
    cuts = segment(strings, prompts if prompted else None, odds, chains, usable_cores())
    for take, string, times, starts in zip(takes, strings, spans, cuts, strict=True):
        words = list(pairwise([*starts, len(string)]))
        take.words = [string[a:b] for a, b in words]
        if times:
            edges = [(*(start for start, _ in times[a:b]), times[b - 1][1]) for a, b in words]
            take.timed = list(map(DecodedWord, take.words, edges))


def dictionary(
    takes: Sequence[LexiconTake], corrections: Lexicon, oidx: float | None
) -> list[Entry]:
    """The takes' words, clustered if `oidx` is given, with those that a person checked."""
    checked = {entry.pronunciation for entry in corrections.entries}
    means = _means(takes, checked, oidx) if oidx else {}
    counts = Counter(dict.fromkeys(sorted(checked), 0))
    counts.update(means.get(word, word) for take in takes for word in take.words)
    return [
        Entry("", word, count, checked=word in checked)
        for word, count in counts.most_common()
        if word not in corrections.removed
    ]


def _in_phone_set(corrections: Lexicon) -> Lexicon:
    """With a person's pronunciations, which may mark tones and more, in the recogniser's phones."""
    sounds = filter(None, (fold("".join(entry.pronunciation)) for entry in corrections.entries))
    entries = [Entry("", sound) for sound in sounds]
    return Lexicon(entries, corrections.removed - {entry.pronunciation for entry in entries})


def _means(
    takes: Sequence[LexiconTake], checked: Collection[Phones], oidx: float
) -> dict[Phones, Phones]:
    """Frequent strings are the first means; a rarer one must stand out to be split off."""
    counts = Counter(word for take in takes for word in take.words)
    return cluster(
        counts, max(1, sum(n >= _FREQUENT for n in counts.values())), oidx, sorted(checked)
    )


def _odds(string: Phones, times: list[tuple[int, int]], checked: Collection[Phones]) -> list[float]:
    odds = [1.0] * (len(string) + 1)
    for index, ((_, end), (start, _)) in enumerate(pairwise(times), 1):
        odds[index] = _AFTER_PAUSE if start > end else 1.0
    for start in range(len(string) if checked else 0):
        for end in range(start + _SHORTEST_CHECKED, min(start + LONGEST, len(string)) + 1):
            if string[start:end] in checked:
                inside = [factor / _AT_CHECKED for factor in odds[start + 1 : end]]
                odds[start : end + 1] = [
                    odds[start] * _AT_CHECKED,
                    *inside,
                    odds[end] * _AT_CHECKED,
                ]
    return odds[:-1]


def _decode_again(
    takes: Sequence[LexiconTake], search: Search, adaptation: PhoneAdaptation | None
) -> None:
    def words(take: LexiconTake) -> list[DecodedWord]:
        assert take.hidden is not None
        return search(adaptation.scores(take.hidden) if adaptation else phone_scores(take.hidden))

    for take, heard in zip(takes, ordered_map(words, takes, usable_cores()), strict=True):
        take.hear(heard or take.timed)


def _adaptation(takes: Sequence[LexiconTake]) -> PhoneAdaptation | None:
    speech = [(take.hidden, take.timed) for take in takes if take.hidden is not None and take.timed]
    return PhoneAdaptation.fit(speech) if speech else None
