"""A translator that is trained for one domain, after IBM's MASTOR: parse, translate, generate."""
