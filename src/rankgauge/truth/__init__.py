"""Which gallery items are relevant to a query, how much, and which to ignore."""
