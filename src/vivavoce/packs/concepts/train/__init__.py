"""`train translator`: the translator of one domain, from its parallel sentences."""
