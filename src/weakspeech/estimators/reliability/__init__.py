"""Kumar and Narayanan's reliability-aware model. Only `classifier` imports scikit-learn."""
