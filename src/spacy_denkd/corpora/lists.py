"""--names and --patterns, as one list of names: a pattern stands for what it matches."""

from collections import Counter
from collections.abc import Iterable, Sequence

from spacy.language import Language
from spacy.tokens import Doc

from ..annotation.likeness import Seeds
from ..annotation.tagging import entity_labels
from ..errors import DenkdError
from ..formats.labels import joined
from ..formats.names import name_doc, read_names
from ..formats.patterns import Patterns
from ..formats.reading import Reading
from .described import Corpora
from .labels import check_evidence, check_new, count_labels

_TAGGED = 1000  # sentences


def listed_names(
    names: Sequence[str],
    patterns: Sequence[str],
    nlp: Language,
    reading: Reading,
    labels: Iterable[str],
    text: Iterable[Doc],
) -> list[Doc]:
    """A doc for each, which is one entity. A label is spelt as in `labels`, if it is there."""
    spellings = {label.casefold(): label for label in labels}
    docs = [doc for input in names for doc in read_names(input, nlp, reading, spellings)]
    if patterns:
        docs += Patterns(patterns, nlp, reading, spellings).names_in(text)
    return docs


def seeds_of(
    label: str,
    names: Sequence[str],
    patterns: Sequence[str],
    nlp: Language,
    reading: Reading,
    text: Sequence[Doc],
) -> list[Doc]:
    """The listed names of one label. With no list, those that the pipeline finds in the text."""
    if names or patterns:
        found = listed_names(names, patterns, nlp, reading, [label], text)
    else:
        docs = nlp.pipe(doc.text for doc in text[:_TAGGED] if label in entity_labels(nlp))
        found = [name_doc(nlp.make_doc(x.text), x.label_) for doc in docs for x in doc.ents]
    if seeds := [name for name in found if name[0].ent_type_ == label]:
        return seeds
    if names or patterns:
        has = joined(count_labels(found))
        raise DenkdError(f"{', '.join([*names, *patterns])} has no {label}. Its labels are {has}.")
    raise DenkdError(f"The model finds no {label}. Give a few of them in --names or --patterns.")


def read_lists(
    names: Sequence[str], patterns: Sequence[str], nlp: Language, reading: Reading, corpora: Corpora
) -> list[Doc]:
    """It refuses a new label that the target hardly shows."""
    docs = listed_names(names, patterns, nlp, reading, corpora.labels, corpora.raw)
    inputs, labels = ", ".join([*names, *patterns]), count_labels(docs).keys()
    check_new(inputs, labels, corpora.labels)
    if new := labels - corpora.labels:
        seeds = Seeds(docs)
        counts = Counter(span.label_ for doc in corpora.raw for span in seeds(doc))
        remedy = "Add names that your text has, or leave the label out with --ignore."
        check_evidence(counts, new, f"{inputs} matches", "in the target", remedy)
        corpora.notes += [f"{x} is a new label, with {counts[x]:,} matches." for x in sorted(new)]
    return docs
