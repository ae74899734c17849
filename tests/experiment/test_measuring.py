import srsly
from helpers import NAMES
from spacy.tokens import Doc

from spacy_denkd.experiment.measuring import ScoringStage
from spacy_denkd.formats.docbin import write_docbin
from spacy_denkd.stages.base import Options, Stored


def test_each_copy_of_a_sentence_is_scored_against_its_own_labels(run, nlp, tmp_path):
    name = NAMES["LOC"][0].split()
    inside = ["I-LOC"] * (len(name) - 1)
    rows = [
        (["in", *name], ["O", "B-LOC", *inside]),
        (["the", "and"], ["O", "B-PER"]),
        (["in", *name], ["O"] * (1 + len(name))),
        (["in", *name], ["O", "B-LOC", *inside]),
    ]
    write_docbin(tmp_path / "gold.spacy", (Doc(nlp.vocab, words=w, ents=t) for w, t in rows))
    stage = ScoringStage("", {})
    paths = {"model": run.student, "gold": tmp_path / "gold.spacy"}
    stage.bind({part: Stored(path, "") for part, path in paths.items()}, Options())
    stage.output = tmp_path / "score.json"
    stage.run()
    counts = srsly.read_json(tmp_path / "score.json")["right, found, gold"]
    assert counts == ["1 1 1", "0 0 1", "0 1 0", "1 1 1"]
