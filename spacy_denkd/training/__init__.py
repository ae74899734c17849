"""What `spacy train` needs to run the stages, and the labelling between them."""
