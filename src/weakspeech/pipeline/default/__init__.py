"""The default model. docs/model.md explains it in one page."""
