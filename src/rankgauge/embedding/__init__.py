"""Images and captions, embedded by a dual encoder into a bundle that `image-text` evaluates."""
