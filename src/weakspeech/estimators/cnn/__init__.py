"""The weak speech supervision paper's classifier. `chunks` needs only NumPy; the rest imports torch."""
