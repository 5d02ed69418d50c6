"""Pretrained speech models: a clip's embedding, and how well a recogniser follows it."""
