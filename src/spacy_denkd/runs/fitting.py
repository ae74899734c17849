"""From a method to its configured stages: before its inputs are read, and after."""

from dataclasses import replace
from pathlib import Path

from ..corpora.described import Corpora
from ..stages.training import TrainingStage
from .configuring import Configured, configure, starts_afresh
from .inputs import Files, reading_of
from .methods import Method
from .shaping import Shape
from .votes import Ballot, fluencies, vote


def sketch(method: Method) -> Configured:
    """With a teacher on each encoder, so that settings can be checked at once."""
    shape = Shape(method)
    count = len(shape.encoders) + len(shape.others)
    shape.choose(Ballot(shape.candidates[0], {"xx": [1.0] * count} if shape.main else {}))
    shape.add_outside({}, reading_of(method).labels)
    may_be_new = {"seed": "names", "tune_model": "model_labelled"}
    knows = {corpus: {corpus} for stage, corpus in may_be_new.items() if stage in shape.blocks}
    shape.add_supervision(knows, shape.candidates[0])
    has_more = method.corpora["target"].get("more") and "student" in shape.students
    if has_more and starts_afresh(method.settings):
        shape.add_full_student()
    shape.split_languages()
    return configure(shape.method)


def depends_on_target(method: Method, until: str | None) -> bool:
    """Whether the target has a say in that stage, even if the stage does not read it."""
    return bool(method.settings.lang_column) or Shape(method).is_chosen(until)


def fit(
    sketched: Configured, method: Method, corpora: Corpora, work: Path, files: Files
) -> Configured:
    """It says which teachers it has chosen, and why."""
    method = method.with_settings(lang=corpora.languages)
    shape = Shape(method)
    if not shape.main:
        return sketched
    others = (getattr(sketched.stages[name], "encoder", None) for name in shape.others)
    teachers = [*shape.encoders, *(x or shape.candidates[0] for x in others)]
    given = shape.blocks[shape.main].get("shares")
    shares = given if given and len(given) == len(teachers) else [1.0] * len(teachers)
    ballot = Ballot(shape.candidates[0], dict.fromkeys(corpora.languages, shares))
    has_choice = len({*teachers, *shape.candidates}) > 1 or corpora.languages[1:]
    if has_choice and corpora["target"]:
        read = fluencies([*shape.candidates, *teachers], corpora, work, files)
        others_at = enumerate(shape.others, len(shape.encoders))
        fixed = [i for i, name in others_at if not shape.may_learn(name)]
        most = method.settings.most_teachers
        voted = vote(read, shape.candidates, teachers, fixed=fixed, most=most)
        ballot = replace(voted, shares=ballot.shares, said=[]) if shares is given else voted
        corpora.notes += ballot.said
    shape.choose(ballot)
    shape.add_outside(corpora.knows, reading_of(method).labels)
    shape.add_supervision(corpora.knows, ballot.student)
    if corpora["more_target"] and "full_student" in sketched.stages:
        shape.add_full_student()
    shape.split_languages()
    run = configure(shape.method)
    for stage in (run.stages.get(name) for name in shape.students):
        if isinstance(stage, TrainingStage):
            _fit_student(stage, [*shape.spared], is_multilingual=bool(corpora.languages[1:]))
    return run


def _fit_student(stage: TrainingStage, spared: list[str], *, is_multilingual: bool) -> None:
    corpus = stage.config["corpora"]["train"]
    if is_multilingual and corpus["@readers"] == "spacy-denkd.SoftLabelCorpus.v1":
        corpus["even"] = True
    for step in filter(None, (corpus.get("steps") or {}).values()):
        if spared and step.get("@misc") == "spacy-denkd.spelling.v1":
            step["spare"] = spared
