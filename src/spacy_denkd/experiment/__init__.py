"""A grid of languages, methods and seeds on WikiANN, with its tables and figures."""
