"""Combine rules' votes into one weak label for each row. docs/label-model.md gives the method."""

from weakspeech.rules.label_model.model import LabelModel

__all__ = ["LabelModel"]
