"""Plain torch: nothing here knows of spaCy or Thinc."""
