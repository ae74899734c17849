"""Tags, pieces and characters, without spaCy or torch."""
