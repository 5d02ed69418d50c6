"""The acoustic measures of one array of samples. Nothing here knows of files, caches or encoders."""
