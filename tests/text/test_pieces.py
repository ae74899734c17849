import random

import pytest
from helpers import WORDS, save_encoder
from tokenizers import Tokenizer

from spacy_denkd.text.pieces import Piecer


def cutter(folder):
    text = (folder / "tokenizer.json").read_text(encoding="utf-8")
    piecer, tokenizer = Piecer(text), Tokenizer.from_str(text)

    def cut(words, spaces=None, **settings):
        windows = piecer.windows(
            words, spaces or [True] * len(words), **{"size": 128, "overlap": 32} | settings
        )
        return [(w, [tokenizer.id_to_token(i) for i in w.ids]) for w in windows]

    return cut


@pytest.fixture(scope="module")
def cut(encoder):
    return cutter(encoder)


@pytest.mark.parametrize("seed", range(40))
def test_each_word_is_read_once_at_its_first_piece_with_context_on_both_sides(cut, seed):
    rng = random.Random(seed)
    firsts = {word: word for word in WORDS} | {"xyz": "x", "q" * 90: "q", "z" * 5000: "z"}
    words = rng.choices([*firsts, " ", "\u200b"], k=rng.randint(0, 150))
    size = rng.randint(8, 40)
    overlap = rng.randint(0, size // 2)
    windows = cut(words, size=size, overlap=overlap)
    read = [
        (word, pieces[first])
        for window, pieces in windows
        for word, first in zip(window.words, window.firsts, strict=True)
    ]
    assert read == [(i, firsts[word]) for i, word in enumerate(words) if word in firsts]
    for i, (window, pieces) in enumerate(windows):
        assert len(pieces) <= size
        assert (pieces[0], pieces[-1]) == ("[CLS]", "[SEP]")
        assert i == 0 or window.firsts[0] - 1 >= overlap // 2
        assert i == len(windows) - 1 or len(pieces) - 2 - window.firsts[-1] >= overlap // 2


def test_a_literal_special_token_is_text(cut):
    [(_, pieces)] = cut(["[SEP]"])
    assert pieces == ["[CLS]", "[", "S", "##E", "##P", "]", "[SEP]"]


@pytest.mark.parametrize(
    ("odd", "plain"),
    [("Ine\u0301s", "Inés"), ("“", '"'), ("l’a", "l'a"), ("Li\xadma", "Lima"), ("–", "-")],
)
def test_other_spellings_give_the_same_pieces(cut, odd, plain):
    assert cut([odd])[0][1] == cut([plain])[0][1]
    assert "[UNK]" not in cut([odd])[0][1]


def test_sentencepiece_words_start_at_text_and_get_no_space_that_the_text_lacks(tmp_path):
    cut = cutter(save_encoder(tmp_path, "xlm-roberta"))
    [(window, pieces)] = cut(["Lima", "国", "中", "国"], [True, False, False, False])
    assert pieces == ["<s>", "▁Lima", "▁", "国", "中", "国", "</s>"]
    assert window.firsts.tolist() == [1, 3, 4, 5]


@pytest.mark.parametrize("seed", range(40))
def test_windows_that_end_at_sentences_overlap_only_inside_a_long_one(cut, seed):
    rng = random.Random(seed)
    lengths = [rng.randint(0, 9 if seed % 2 else 40) for _ in range(rng.randint(1, 20))]
    words = [x for n in lengths for x in ("Ana", ".", "Ruiz", *["we"] * n, "today", ".")]
    windows = cut(words, size=16, overlap=4, at_sentences=True)
    assert [pieces[i] for window, pieces in windows for i in window.firsts] == words
    assert max(len(pieces) for _, pieces in windows) <= 16
    if max(lengths) <= 9:
        assert [x for _, pieces in windows for x in pieces[1:-1]] == words
        assert {(pieces[1], pieces[-3]) for _, pieces in windows} == {("Ana", "today")}


def test_running_text_is_cut_as_it_stands_and_an_unknown_character_stays_alone(tmp_path):
    cut = cutter(save_encoder(tmp_path, "xlm-roberta"))
    [(window, pieces)] = cut([*"我去北京", "a", "Lima"], [*[False] * 4, True, False], running=True)
    assert pieces == ["<s>", "▁", "我", "去", "北京", "a", "▁Lima", "</s>"]
    assert window.firsts.tolist() == [2, 3, 4, 4, 5, 6]
    [(window, pieces)] = cut([*"我東西"], [False] * 3, running=True)
    assert [pieces[i] for i in window.firsts] == ["我", "<unk>", "<unk>"]
    assert len(set(window.firsts)) == 3


@pytest.mark.parametrize("seed", range(20))
def test_each_token_of_running_text_is_read_once_in_the_piece_that_holds_it(tmp_path, seed):
    rng, cut = random.Random(seed), cutter(save_encoder(tmp_path, "xlm-roberta"))
    words = [*"".join(rng.choices(["北京", "我", "了", "서울", ",", "\u200b"], k=200))]
    spaces = [x not in "北서" and rng.random() < seed / 100 for x in words]
    windows = cut(words, spaces, size=rng.randint(8, 40), overlap=4, running=True)
    read = [(i, pieces[x]) for w, pieces in windows for i, x in zip(w.words, w.firsts, strict=True)]
    assert [i for i, _ in read] == [i for i, word in enumerate(words) if word != "\u200b"]
    assert all(words[i] in piece for i, piece in read)
