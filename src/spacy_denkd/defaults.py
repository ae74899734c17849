"""What the command line shows before any library is imported."""

DEFAULT_ENCODER = "google-bert/bert-base-multilingual-cased"
DEFAULT_MAX_TARGET = 4000
DEFAULT_SAMPLES = 5
# Each name that --input-format takes, and the suffix that it stands for.
FORMATS = {name: f".{name}" for name in ("conll", "csv", "tsv", "xlsx", "json", "jsonl", "spacy")}
FORMATS |= {"text": ".txt", "brat": ".ann", "label-studio": ".json"}
FORMATS |= {"doccano": ".jsonl", "prodigy": ".jsonl"}
KNOWN_BELOW = 3.0  # an encoder knows a language if its loss on masked words is under this
