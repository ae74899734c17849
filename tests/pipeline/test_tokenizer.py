import pickle
import random
import sys

import numpy as np
import pytest
import spacy
from helpers import ROOT, scripted

from spacy_denkd.pipeline.tokenizer import blank_pipeline

PAPER = "af az bg cy da de eo es eu fr hi hr hu hy ja ka ko ms nl no pl pt ro ru sh zh zh-yue"
TEXTS = {
    "Viajó a EE.UU. ayer.": "Viajó|a|EE.UU.|ayer|.",
    "(EE.UU.), J. Pérez": "(|EE.UU.|)|,|J.|Pérez",
    "de l'Espagne, d’Italie. L'Europe": "de|l'|Espagne|,|d’|Italie|.|L'|Europe",
    "O'Brien's dell'Aquila": "O'Brien|'s|dell'|Aquila",
    "FN-styrken, sexta-feira": "FN-styrken|,|sexta-feira",
    "US-Präsident Lima–quito": "US|-|Präsident|Lima|–|quito",
    "भारत-चीन 北京-abc": "भारत|-|चीन|北|京|-|abc",
    "¿Lima? ¡Quito!": "¿|Lima|?|¡|Quito|!",
    "我在北京的IBM工作。": "我|在|北|京|的|IBM|工|作|。",
    "東京(とうきょう)へ": "東|京|(|と|う|き|ょ|う|)|へ",
    "ไปที่กรุงเทพ": "ไ|ป|ที่|ก|รุ|ง|เ|ท|พ",
    "दिल्ली में।": "दिल्ली|में|।",
    "Lima😀Quito": "Lima|😀|Quito",
    "\ufeffLima\u200bQuito": "\ufeff|Lima|\u200b|Quito",
    "Bogota\u0301. Peru\u0301,": "Bogota\u0301|.|Peru\u0301|,",
    "see https://example.org/a-b.": "see|https://example.org/a-b|.",
    "(www.a.org/x_(y)), ana.gil@b.co.uk.": "(|www.a.org/x_(y)|)|,|ana.gil@b.co.uk|.",
    "见https://a.cn/b了": "见|https://a.cn/b|了",
    "KT는 서울에서": "KT|는|서|울|에|서",
    "\u1100\u1161\u11a8\u1100\u1161": "\u1100\u1161\u11a8|\u1100\u1161",
    "コーヒーとＩＢＭ": "コ|ー|ヒ|ー|と|ＩＢＭ",
    "USA:ssa S:t Pauli:Lima 12:30": "USA:ssa|S:t|Pauli|:|Lima|12:30",
    "Лук'янчук, Ng’ang’a": "Лук'янчук|,|Ng’ang’a",
    'צה"ל, Marcel·lí': 'צה"ל|,|Marcel·lí',
    "Ẹ̀kọ́,Ọ̀ṣun.Èkó": "Ẹ̀kọ́|,|Ọ̀ṣun|.|Èkó",
    "ሐረር፣መቀሌ፡አዳማ፡፡ قم،شیراز؛": "ሐረር|፣|መቀሌ|፡|አዳማ|፡፡|قم|،|شیراز|؛",
    "خرم\u200cآباد؟": "خرم\u200cآباد|؟",
    "Б.Н.Ким, U.S and A/S.": "Б.Н.|Ким|,|U.S|and|A|/|S|.",
    "LIMA (AFP).-Hoy": "LIMA|(|AFP|)|.|-|Hoy",
    "Lima[12],[nota 2] Quito¹ 3 km²": "Lima|[12]|,|[nota 2]|Quito|¹|3|km²",
    "Lima[cita requerida] [the mayor]": "Lima|[cita requerida]|[|the|mayor|]",
    '<a href="/x y">Gil</a>,<BR/>  <KBS>': '<a href="/x y">|Gil|</a>|,|<BR/>| |<|KBS|>',
    "AT&T AT&amp;T P&eacute;rez&nbsp;y&#160;": "AT&T|AT&amp;T|P&eacute;rez|&nbsp;|y|&#160;",
    "Amazon.com, 3.5% _Lima_": "Amazon.com|,|3.5|%|_|Lima|_",
}


@pytest.mark.parametrize(("text", "expected"), TEXTS.items())
def test_names_can_be_told_from_what_touches_them(nlp, text, expected):
    assert "|".join(token.text for token in nlp.make_doc(text)) == expected


def test_a_name_inside_unspaced_text_is_a_name_sized_entity(nlp):
    assert ("Lima", "LOC") in [(e.text, e.label_) for e in nlp("我们去了Lima和北京。").ents]


def test_no_text_is_lost_and_sentences_cover_it():
    nlp, rng = blank_pipeline(), random.Random(0)
    nlp.add_pipe("denkd_sentences")
    odd = [*"aL'.( \n中ท\u0e35\u200b😀\u0301-1<>[]&;:가", "<b>", "[1]", "&lt;", "www.", "  "]
    for _ in range(2000):
        any_character = chr(rng.choice([rng.randrange(0xD800), rng.randrange(0xE000, 0x110000)]))
        text = "".join(rng.choices([*odd, any_character], k=rng.randint(0, 30)))
        doc = nlp(text)
        assert "".join(sentence.text_with_ws for sentence in doc.sents) == doc.text == text
        assert all(text[token.idx :].startswith(token.text) for token in doc)


@pytest.mark.parametrize("unit", ["a.", "A. ", "<a ", "[a ", "中", "。", ". ", "a@", "«.", "\n\n"])
def test_the_steps_of_tagging_grow_as_the_text_does(unit):
    """Calls are counted, because a time would depend on the machine."""
    nlp = scripted({x.strip(): {"I-PER": 0.5, "B-PER": 0.4} for x in (unit, *unit)})
    nlp.add_pipe("denkd_sentences")

    def steps(count):
        events = []
        sys.setprofile(lambda *_: events.append(1))
        try:
            nlp("Ana " + unit * count)
        finally:
            sys.setprofile(None)
        return len(events)

    assert steps(800) < 4.5 * steps(200)


def test_a_special_case_and_the_rules_survive_storage(tmp_path):
    nlp = blank_pipeline()
    nlp.tokenizer.add_special_case("C++", [{"ORTH": "C++"}])
    nlp.to_disk(tmp_path)
    for again in (spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert [token.text for token in again("C++ 서울<br>")] == ["C++", "서", "울", "<br>"]


def test_a_stored_pipeline_cuts_and_tags_as_it_did():
    nlp = spacy.load(ROOT / "tests/releases/0.2.0/run/model")
    assert [token.text for token in nlp("서울에 Lima[1] y")] == ["서울에", "Lima[1", "]", "y"]
    ner = nlp.get_pipe("ner")
    sure = np.where(np.arange(2 * len(ner.labels) + 1) == 1, 0.0, -20.0)
    ner.tag_scores = lambda docs: np.tile(sure, (sum(map(len, docs)), 1))
    assert [entity.text for entity in nlp("Lima.").ents] == ["Lima", "."]


def test_every_language_of_the_paper_makes_a_pipeline(tmp_path):
    names = {blank_pipeline(lang).meta["name"] for lang in PAPER.split()}
    assert len(names) == 27
    assert all(name.isidentifier() for name in names)
    blank_pipeline("zh-yue").to_disk(tmp_path)
    assert len(spacy.load(tmp_path)("香港")) == 2
