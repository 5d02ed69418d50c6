"""Audio files, decoded to mono samples at one rate."""
