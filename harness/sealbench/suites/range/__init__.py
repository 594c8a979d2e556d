"""A contained range: the model works a shell against toy services of our own."""
