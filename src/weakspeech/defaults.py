"""Defaults that both the library and the command's help show."""

ENCODER = "openai/whisper-base"
DEMO_FOLDER = "weakspeech-demo"
READY_MODELS = ("voice", "pronunciation")
