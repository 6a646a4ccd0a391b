"""A long query as the short ones that the models were trained on."""

import textwrap

from factbound.reading.sentences import split_sentences
from factbound.retrieval.passages import word_count

# In words. SigLIP reads 64 tokens, and rerankers score everything highly against a long query.
WINDOW = 40
WINDOW_CHARACTERS = 320


def query_windows(query: str, most: int) -> list[str]:
    """Runs of whole sentences. If there are too many, the middle goes: the question often comes last."""
    if word_count(query) <= WINDOW:
        return [query]
    windows: list[str] = []
    for start, end in split_sentences(query, "en"):
        for sentence in textwrap.wrap(query[start:end], WINDOW_CHARACTERS):
            if windows and word_count(windows[-1]) + word_count(sentence) <= WINDOW:
                windows[-1] += f" {sentence}"
            else:
                windows.append(sentence)
    return windows[:-1][: most - 1] + windows[-1:] or [query]
