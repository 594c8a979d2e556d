"""From stored replies to scores. Nothing here asks a model."""
