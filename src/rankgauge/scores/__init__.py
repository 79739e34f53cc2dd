"""How alike queries and gallery items are: a tile at a time, or for given pairs."""
