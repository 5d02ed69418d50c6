"""The statistical models. They take arrays, and know nothing of audio, files or commands."""
