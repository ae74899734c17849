import random

import pytest
import spacy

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
}


@pytest.mark.parametrize(("text", "expected"), TEXTS.items())
def test_names_can_be_told_from_what_touches_them(nlp, text, expected):
    assert "|".join(token.text for token in nlp.make_doc(text)) == expected


def test_a_name_inside_unspaced_text_is_a_name_sized_entity(nlp):
    assert ("Lima", "LOC") in [(e.text, e.label_) for e in nlp("我们去了Lima和北京。").ents]


def test_no_text_is_lost():
    nlp, rng = blank_pipeline(), random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices("aL'.( \n中ท\u0e35\u200b😀\u0301-1", k=rng.randint(0, 30)))
        assert nlp.make_doc(text).text == text


def test_every_language_of_the_paper_makes_a_pipeline(tmp_path):
    names = {blank_pipeline(lang).meta["name"] for lang in PAPER.split()}
    assert len(names) == 27
    assert all(name.isidentifier() for name in names)
    blank_pipeline("zh-yue").to_disk(tmp_path)
    assert len(spacy.load(tmp_path)("香港")) == 2
