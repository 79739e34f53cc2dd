"""The verbs: they join scores to truth, run the blocks, and assemble what comes back."""
