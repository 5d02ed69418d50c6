"""Training, prediction and the model file."""
