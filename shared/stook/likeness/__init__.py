"""How alike strings are, on whole Arrow arrays. The built-in scorers and the matcher both stand on this."""

from stook.likeness import arrays, dates, emails, forms, grades, grams, names, numbers, scores

__all__ = ["arrays", "dates", "emails", "forms", "grades", "grams", "names", "numbers", "scores"]
