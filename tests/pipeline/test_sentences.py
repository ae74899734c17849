import random

import pytest
import spacy
from helpers import QUICK, scripted, sentences, write_columns

from spacy_denkd.formats import read_docs
from spacy_denkd.pipeline.tokenizer import blank_pipeline

# A bar stands before each sentence but the first.
TEXTS = [
    "Vino Ana. |¿Y Luis? |«No vino.» |Dijo: «¡Ya!», y salió.",
    "Il a dit : « Non. » |Puis il est parti.",
    "Er sagte: „Nein.“ |Dann ging er am 3. Mai nach St. Pölten.",
    "El Dr. Gil y la Sra. Paz viven en EE.UU. desde 1990. |J. R. Paz no.",
    "—¿Vienes? —preguntó. |—No.",
    "See No. 5 and fig. 2 of it. |It is on www.a.org. |Good... |Bye",
    "hola a todos. |vivo en lima",
    "Nació en Lima.[1][nota 2] |Murió.<br>|Allí",
    "<h1>Lima</h1>|<p>Llegó <b>Gil.</b> |<i>Hoy</i> no</p>",
    "Titular\n\n|Una línea\nQue sigue.",
    "Terminó.|Luego usó ASP.NET allí.",
    "他说：“好。”|“不！”|我走了？|对",
    "끝났다.|박 대표는 3.5%를 얻었다. |좋다",
    "ሄደች፡፡ |መጣ:: |ነገ። |ዓ.ም. ነው፧ |አዎ",
    "Գնաց։ |Մնաց: |Եկավ",
    "Πού είναι; |Εδώ.",
    "وصل د. سمير؟ |نعم. |وہ گیا۔ |کل",
    "वह गया। |वह आया॥ |અમે ગયા. |તમે",
    "ნინო მოვიდა. |გიორგი წავიდა.",
    "လာသည်။ |ទៅ។ |ཕྱིན། |ᠠ᠃ |ᐊᐃ᙮ |x",
    "Доклад сделал А.С. Белков в г. Тверь. |Всё.",
]


def cut(nlp, text):
    return "|".join(sentence.text_with_ws for sentence in nlp(text).sents)


def splitter(texts=None, lang="xx"):
    nlp = blank_pipeline()
    component = nlp.add_pipe("denkd_sentences")
    if texts is not None:
        component.learn(texts, lang)
    return nlp


def articles(count=200):
    """Mhe. is a title. Oslo and Zqua are names, which only ever end sentences."""
    rng = random.Random(0)
    for i in range(count):
        name = "".join(rng.choices("aeiklmnou", k=7)).title()
        place = rng.choice(["Oslo", "Zqua", str(i % 30)])
        yield f"Leo Mhe. {name} na sisi leo tuko {place}. {rng.choice(['Na', 'Leo'])} sisi ni {i}."


@pytest.mark.parametrize("text", TEXTS)
def test_sentences_end_in_every_script(text):
    assert cut(splitter(), text.replace("|", "")) == text


def test_abbreviations_and_the_use_of_ordinals_are_learnt_and_no_name_is_kept():
    text = "Yuko Mhe. Juma Oslo. Amani ana 25. Juma yuko U.S. Leo yuko U.S. Navy."
    assert cut(splitter(), text) == (
        "Yuko Mhe. |Juma Oslo. |Amani ana 25. Juma yuko U.S. Leo yuko U.S. Navy."
    )
    nlp = splitter(articles())
    assert cut(nlp, text) == (
        "Yuko Mhe. Juma Oslo. |Amani ana 25. |Juma yuko U.S. |Leo yuko U.S. Navy."
    )
    learnt = nlp.get_pipe("denkd_sentences").splitter
    assert (learnt.abbreviations, learnt.starters) == ({"Mhe"}, {"na", "leo"})


def test_a_verb_that_ends_every_sentence_is_no_abbreviation_and_a_title_without_case_is():
    names = ["મીરા", "રવિ", "અમિત", "નીલા", "કિરણ"]
    nlp = splitter(f"ડૉ. {a} અહીં છે. {b} ત્યાં છે." for a in names for b in names)
    assert cut(nlp, "ડૉ. રવિ અહીં છે. મીરા નથી.") == "ડૉ. રવિ અહીં છે. |મીરા નથી."


def test_spacys_abbreviations_for_the_language_count_too():
    text = "Er kam bzw. Anna und Dipl. Huber."
    assert "|" in cut(splitter([], "no such code"), text)
    assert "|" not in cut(splitter([], "de"), text)


def test_no_sentence_begins_inside_an_entity_or_against_an_earlier_component():
    nlp = scripted({"Yahoo": {"B-PER": 1}, "!": {"I-PER": 1}, "Japan": {"I-PER": 1}})
    nlp.add_pipe("denkd_sentences")
    assert cut(nlp, "Ask Yahoo! Japan. Now") == "Ask Yahoo! Japan. |Now"
    doc = nlp.make_doc("Ask it. Now go")
    doc[3].is_sent_start, doc[4].is_sent_start = False, True
    assert cut(nlp, doc) == "Ask it. Now |go"


def test_training_pick_and_the_model_cut_alike(denkd, encoder, tmp_path):
    (raw := tmp_path / "raw.txt").write_text("\n".join(articles()))
    source = write_columns(tmp_path / "en.conll", sentences(100))
    options = ("--source", source, "--target", raw, "--lang", "sw", "--encoder", encoder)
    assert denkd("train", *options, "--output", tmp_path / "sw", *QUICK) == 0
    nlp, picked = spacy.load(tmp_path / "sw/model"), tmp_path / "picked.jsonl"
    expected = {sentence.text for doc in nlp.pipe(articles()) for sentence in doc.sents}
    assert sum(text.startswith("Leo Mhe. ") for text in expected) == 200
    assert {doc.text for doc in read_docs(tmp_path / "sw/work/target.spacy", nlp)} == expected
    assert denkd("pick", tmp_path / "sw/model", raw, "--n", 300, "--output", picked) == 0
    assert {doc.text for doc in read_docs(picked, nlp)} <= expected
    assert b"zqua" not in nlp.get_pipe("sentences").to_bytes().lower()
