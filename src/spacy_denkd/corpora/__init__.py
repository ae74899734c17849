"""The streams of gold, raw and soft-labelled examples that stages learn from."""
