"""The shipped model: packing a candidate into files, opening them again, and using them."""
