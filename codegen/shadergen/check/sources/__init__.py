"""Finding what is to be checked, and turning it into text that a validator takes."""
