"""The two components, what they share, and the tokenizer that packaged pipelines use."""
