"""From cells of text to typed columns, as training read them."""
