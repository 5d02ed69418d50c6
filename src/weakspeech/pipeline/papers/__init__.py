"""The two papers' classifiers, as models of a corpus."""
