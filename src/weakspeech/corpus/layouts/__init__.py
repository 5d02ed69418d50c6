"""The ways in which recordings are listed: manifests, folders, TextGrids, Kaldi and the standard corpora."""
