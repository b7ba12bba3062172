"""From a comparison to a model: packing it, and holding it against the one shipped before."""
