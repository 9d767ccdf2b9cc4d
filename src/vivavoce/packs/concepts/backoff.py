"""A general translator for the concepts that hold words which the corpus lacks."""

from collections.abc import Callable, Collection

from vivavoce.packs.concepts.parser import ConceptPhrase, Tree
from vivavoce.packs.concepts.tokens import WordToken, spelling


def with_general_translations(
    tree: Tree, unknown: Collection[WordToken], translate: Callable[[str], str]
) -> Tree:
    """Each phrase with an unknown word becomes one token with a fixed translation, like a term."""
    tokens: list[WordToken] = []
    phrases = []
    for concept, places in tree.phrases:
        own = [tree.tokens[place] for place in places]
        if any(token in unknown for token in own) and not any(token.term for token in own):
            text = tree.text[own[0].start : own[-1].end]
            if said := translate(text).strip(" .。!！?？"):
                own = [WordToken(text, spelling(own), own[0].start, own[-1].end, said)]
        phrases.append(ConceptPhrase(concept, range(len(tokens), len(tokens) + len(own))))
        tokens += own
    return Tree(tree.text, tokens, tree.intent, phrases)
