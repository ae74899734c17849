"""A method's stages in order: their settings, their keys and their folder."""
