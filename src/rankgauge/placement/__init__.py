"""Where each query's relevant items landed, found by counting rather than by sorting the gallery."""
