"""A method, made to fit its inputs: a teacher for each encoder, language and new label."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from ..errors import DenkdError
from ..formats.labels import Relabelling, parted
from ..formats.reading import listed
from ..support.fingerprints import public_name
from .methods import LABELS, TRAINS, Method, upstream
from .votes import Ballot

Block = dict[str, Any]

_STARTS = ("start_from", "lower_layers_from")


class Shape:
    """Changes a copy of a method, around its main stage of labelling."""

    panels: dict[str, dict[str, float]]  # for each language, the voters and their shares
    foreign: Sequence[str]  # the languages that the student's encoder must learn
    known: Mapping[str, set[str]]  # the languages that an encoder need not learn
    spared: Sequence[str]  # the labels that spelling leaves alone

    def __init__(self, method: Method) -> None:
        self.method = replace(
            method, blocks=deepcopy(method.blocks), overrides=dict(method.overrides)
        )
        self.blocks, self.settings = self.method.blocks, method.settings
        used = upstream(method.stages(), [method.outputs["model"]])
        self.labelling = [name for name in used if self.blocks[name]["@stages"] == LABELS]
        self.main = "labels" if "labels" in self.labelling else next(iter(self.labelling), "")
        models = self.blocks[self.main]["models"] if self.main else []
        self.students = [x for x in used if self.main in listed(self.blocks[x].get("soft"))]
        named = [x for name in self._lineage(models[:1]) if (x := self.blocks[name].get("encoder"))]
        # For the student's encoder, which is also that of the first model.
        self.candidates = named[:1] or listed(self.settings.encoder)[: None if self.main else 1]
        more = listed(self.settings.more_encoders)
        if (more and not models) or (self.settings.teacher_model and not self.main):
            remedy = "Give one --encoder" if more else "Leave out --teacher-model"
            raise DenkdError(f"In {method.name}, no teacher labels the text. {remedy}.")
        # The first model is made again on each of these. The others are as the method has them.
        self.encoders = [*self.candidates, *more] if models else []
        self.first, self.others = models[:1], models[1:]

    def is_chosen(self, stage: str | None) -> bool:
        """Whether the stage's encoder is one that the target decides."""
        ours = stage is None or stage not in self.blocks or stage in self._lineage(self.first)
        return ours and bool(self.encoders[1:])

    def may_learn(self, teacher: str) -> bool:
        return self._reads(teacher, "lower_layers_from")

    def choose(self, ballot: Ballot) -> None:
        """The student's own teacher keeps the names of its stages."""
        lineage = self._lineage([*self.first, *self.students, *{"tune"} & self.blocks.keys()])
        if self.candidates[1:]:
            for name in lineage:
                if not self.blocks[name].get("start_from"):
                    self.blocks[name]["encoder"] = (
                        self.blocks[name].get("encoder") or ballot.student
                    )
        own = self.encoders.index(ballot.student) if self.encoders else None
        teachers, number = [], 1
        for i, encoder in enumerate(self.encoders):
            number += i != own
            changes = {"encoder": encoder}
            chain = self._lineage(self.first) if i != own else []
            copies = self._copy(chain, f"_{number}", f" ({number})", changes)
            teachers.append(copies.get(self.first[0], self.first[0]))
        self.panels = {
            lang: {x: y for x, y in zip([*teachers, *self.others], shares, strict=True) if y}
            for lang, shares in ballot.shares.items()
        }
        self.foreign, self.known = ballot.foreign, ballot.known
        self._skip_known(self.blocks, self.panels)

    def _skip_known(self, names: Iterable[str], langs: Collection[str]) -> None:
        """These stages do without masked words, if their encoder knows the languages."""
        # Unless the user has a word to say on it, that stage would only find the same.
        if any("known_below" in x for x in (*self.settings.overrides, *self.method.overrides)):
            return
        for block in map(self.blocks.__getitem__, names):
            lower = self.blocks.get(block.get("lower_layers_from") or "", {})
            known = self.known.get(lower.get("encoder", ""))
            if lower.get("config") == "masked-words" and known and known.issuperset(langs):
                block["lower_layers_from"] = None

    def add_outside(self, knows: Mapping[str, Collection[str]], relabelling: Relabelling) -> None:
        """Each has as much of a vote as all of our teachers together."""
        wanted = set(parted(listed(self.settings.labels))) - set(knows.get("source", ()))
        for i, name in enumerate(listed(self.settings.teacher_model), 1):
            self.blocks[f"outside_{i}"] = {
                "@stages": "spacy-denkd.outside.v1",
                "title": f"Label with {public_name(name)}",
                "model": name,
                "text": self.blocks[self.main]["text"],
                "labels": sorted(knows.get(name, ())),
                "map": dict(relabelling.renamed),
                "needed": sorted(wanted & set(knows.get(name, ()))),
            }
            self.panels = {x: {f"outside_{i}": 1.0} | y for x, y in self.panels.items()}

    def add_supervision(self, knows: Mapping[str, set[str]], encoder: str) -> None:
        """A teacher that has learnt a label from the user decides it alone."""
        gold, listed_labels = knows.get("gold", set()), knows.get("names", set())
        taught = {x for name, own in knows.items() if name not in ("gold", "names") for x in own}
        decides = {}
        if gold and gold >= taught and len(self.panels) > 1:  # it may be in any of the languages
            self.panels = {lang: panel | {"tune": 1.0} for lang, panel in self.panels.items()}
            decides["tune"] = sorted(gold - taught)
        elif gold and gold >= taught:
            self.panels = {lang: {"tune": 1.0} for lang in self.panels}
        elif gold:
            decides["tune"] = sorted(gold)
        outside = {x for name in listed(self.settings.teacher_model) for x in knows.get(name, ())}
        if modelled := knows.get("model_labelled", set()):
            self._put_before("tune" if gold else "student", "tune_model")
            decides["tune_model"] = sorted(modelled - gold - outside)
        if new := sorted(listed_labels - taught - gold):
            self.blocks["seed"] |= {"labels": new, "encoder": encoder}
            self._put_before("student", "tune_names")
            decides["tune_names"] = new
        if decides := {name: labels for name, labels in decides.items() if labels}:
            self.blocks[self.main]["decides"] = decides
        # Spelling mends the names of teachers that know only other languages. A date is no name.
        self.spared = sorted({*gold, *new, *outside, *parted(listed(self.settings.labels))})

    def add_full_student(self) -> None:
        """It labels far more text for a small one, and sooner than its teachers would."""
        own = {"title": "Train a full-size student", "full_size": True}
        self.blocks["full_student"] = self.blocks["student"] | own
        self.blocks["more_labels"] = {
            "@stages": LABELS,
            "title": "Label more of the target",
            "models": ["full_student"],
            "text": "more_target",
            "samples": 0,
        }
        self.blocks["student"]["soft"] = "more_labels"
        self.labelling.append("more_labels")
        self.students.append("full_student")
        overrides = self.method.overrides
        overrides |= {f"full_{x}": y for x, y in overrides.items() if x.startswith("student.")}
        overrides["student.corpora.train.steps.mend"] = None  # its labels are mended already

    def _put_before(self, later: str, name: str) -> None:
        self.blocks[name] |= {x: self.blocks[later].get(x) for x in (*_STARTS, "encoder")}
        self.blocks[later] |= {"start_from": name, "lower_layers_from": None}

    def split_languages(self) -> None:
        """Each language gets its own adapted teachers, votes and file of labels."""
        if len(self.panels) == 1:
            for panel in self.panels.values():
                self.blocks[self.main] |= {"models": [*panel], "shares": [*panel.values()] or None}
            return
        for name in self.labelling:
            parts = [self._in_language(name, lang) for lang in self.panels]
            for block in self.blocks.values():
                if name in (soft := listed(block.get("soft"))):
                    block["soft"] = [y for x in soft for y in (parts if x == name else [x])]
                if name in (paths := block.get("paths") or {}).values():
                    block["paths"] = {x: parts if y == name else y for x, y in paths.items()}
        for name in self._lineage(self.students):
            # The student's encoder learns the languages that it lacks, and keeps the others.
            if self.foreign and (lower := self.blocks[name].get("lower_layers_from")):
                raw = [*listed(self.blocks[lower]["raw"]), *(f"target@{x}" for x in self.foreign)]
                self.blocks[f"{lower}_all"] = self.blocks[lower] | {"like": lower, "raw": raw}
                self.blocks[name]["lower_layers_from"] = f"{lower}_all"
                self.method.overrides[f"{lower}_all.components.masked_words.known_below"] = 0

    def _in_language(self, name: str, lang: str) -> str:
        block = self.blocks[name]
        panel = self.panels[lang] if name == self.main else dict.fromkeys(block["models"], 1.0)
        # What has learnt from labels of the target serves all languages.
        own = [x for x in panel if not self._reads(x, "soft") and x != "tune"]
        adapted = [
            x for x in self._lineage(own) if self._reads(x, "raw") or "text" in self.blocks[x]
        ]
        copies = self._copy([*adapted, name], f"_{lang}", f" in {lang}", {})
        for copy in map(self.blocks.__getitem__, copies.values()):
            for part in {"raw", "text"} & copy.keys():
                copy[part] = [f"{x}@{lang}" for x in listed(copy[part])]
            copy["temporary"] = copy["@stages"] == TRAINS
        self._skip_known(copies.values(), [lang])
        models = [copies.get(x, x) for x in panel]
        self.blocks[copies[name]] |= {"models": models, "shares": [*panel.values()] or None}
        return copies[name]

    def _lineage(self, names: Iterable[str]) -> list[str]:
        """These stages, and those that their weights come from."""
        names = list(names)
        starts = [x for name in names for part in _STARTS if (x := self.blocks[name].get(part))]
        return list(dict.fromkeys([*(self._lineage(starts) if starts else ()), *names]))

    def _reads(self, name: str, part: str) -> bool:
        return any(self.blocks[x].get(part) for x in self._lineage([name]))

    def _copy(
        self, names: Sequence[str], suffix: str, title: str, changes: Block
    ) -> dict[str, str]:
        """The copies start from each other. Returns their names."""
        copies = {name: name + suffix for name in names}
        for name, copy in copies.items():
            block = self.blocks[name]
            starts = {x: copies[block[x]] for x in _STARTS if block.get(x) in copies}
            own = {"like": name, "title": self.method.stage(name).title + title}
            self.blocks[copy] = block | starts | own | changes
        return copies
