"""What `spacy train` needs to run the stages, the labelling between them, and `denkd train`."""
