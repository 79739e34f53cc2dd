"""Ways to get features: embedding with a model, collecting batches, and pooling frames."""
