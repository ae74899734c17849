"""Classes of characters, written to go inside the brackets of a regular expression."""

import re

# Scripts that put no space between words: Thai, Lao, Tibetan, Myanmar, Khmer, Han and kana,
# with their punctuation and full-width forms. Each character is a token, as in WikiANN.
UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u2e80-\u2fdf\u3001-\u312f\u31f0-\u31ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U000323af"
)
# Marks that belong to the character before them.
MARKS = (
    "\u0300-\u036f\u0e31\u0e33-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb3-\u0ebc\u0ec8-\u0ece\u0f71-\u0fbc"
    "\u102b-\u103e\u17b6-\u17d3\u3099\u309a\ufe00-\ufe0f\uff9e\uff9f\U000e0100-\U000e01ef"
)

is_unspaced = re.compile(f"[{UNSPACED}]").fullmatch
