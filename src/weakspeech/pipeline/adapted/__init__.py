"""Another model, adapted to local ratings."""
