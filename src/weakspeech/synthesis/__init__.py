"""Synthetic voices whose true parameters are known, for the demo and for tests. They are not speech in any language."""

from weakspeech.synthesis.cohort import write_corpus, write_visits
from weakspeech.synthesis.source_filter import VOWELS, Voice
from weakspeech.synthesis.utterances import repetitions, sentence, vowel

__all__ = ["VOWELS", "Voice", "repetitions", "sentence", "vowel", "write_corpus", "write_visits"]
