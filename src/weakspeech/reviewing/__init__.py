"""A local page on which to listen and rate."""

SHEET = "review.csv"
