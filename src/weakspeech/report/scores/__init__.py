"""The scores page: who changed, a page for each patient, and a study's mean change."""

from weakspeech.report.scores.explanation import Explanation, explain

__all__ = ["Explanation", "explain"]
