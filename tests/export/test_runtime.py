"""An export's wheels, in an environment that has only what they ask for."""

import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZipFile

import pytest
from helpers import python, run_denkd
from packaging.metadata import Metadata
from packaging.requirements import Requirement

TAG = """
import sys, spacy
for name in sys.argv[1:]:
    nlp = spacy.load(name)
    for doc in nlp.pipe(["Luis left Oslo. We met Omar."] * 2, n_process=2, batch_size=1):
        assert [x.text for x in doc.ents] == ["Luis", "Oslo", "Omar"]
        assert all(0.5 < x._.confidence <= 1 for x in doc.ents) and doc._.uncertainty >= 0
spacy.blank("en").add_pipe("ner", source=nlp)
import spacy_denkd
print("torch" in sys.modules, "spacy_denkd_runtime" in spacy_denkd.__file__)
"""


def metadata(wheel):
    with ZipFile(wheel) as archive:
        [name] = (x for x in archive.namelist() if x.endswith(".dist-info/METADATA"))
        return Metadata.from_email(archive.read(name), validate=False)


def needed(requirements, found):
    for requirement in requirements:
        name = requirement.name.lower().replace("_", "-")
        is_asked = not requirement.marker or requirement.marker.evaluate({"extra": ""})
        if is_asked and name not in found and not name.startswith("spacy-denkd"):
            found[name] = distribution(name)
            needed(map(Requirement, found[name].requires or ()), found)
    return found


@pytest.fixture(scope="module")
def wheels(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    assert run_denkd("export", run.student, folder / "int8") == 0
    for name in ("one", "two"):
        assert run_denkd("package", folder / "int8", folder / "wheels", "--name", name) == 0
    return sorted(folder.glob("wheels/*.whl"))


def environment(folder, wheels):
    venv.create(folder, symlinks=True)
    python("-m", "pip", "--python", folder, "install", "--no-deps", "--no-index", *wheels)
    return folder / "bin/python", next(folder.glob("lib/*/site-packages"))


def test_two_exports_tag_without_torch(wheels, tmp_path):
    assert [(x.name, str(x.version).partition("+")[2]) for x in map(metadata, wheels)] == [
        ("spacy-denkd-runtime", ""),
        ("xx_one", "int8"),
        ("xx_two", "int8"),
    ]
    asked = [x for wheel in wheels for x in metadata(wheel).requires_dist]
    assert {x.name for x in asked} == {
        "spacy",
        "onnxruntime",
        "tokenizers",
        "regex",
        "spacy-denkd-runtime",
    }
    assert not [x for x in asked if x.name == "tokenizers" and "1.0.1" in x.specifier]
    program, packages = environment(tmp_path, wheels)
    for library in needed(asked, {}).values():
        for top in {x.parts[0] for x in library.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(library.locate_file(top))
    result = python("-c", TAG, "xx_one", "xx_two", program=program, cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("False True\n", "")


def test_the_plugin_beside_them_outranks_their_copy_of_it(wheels, run, tmp_path):
    program, packages = environment(tmp_path, wheels)
    libraries = Path(sysconfig.get_path("purelib"))
    (packages / "plugin.pth").write_text(f"import site; site.addsitedir({str(libraries)!r})")
    result = python("-c", TAG, "xx_one", run.student, program=program, cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("True False\n", "")


def test_what_spacy_imports_for_every_pipeline_needs_no_torch():
    code = """
import sys
from importlib.metadata import distribution
sys.modules["torch"] = None
ours = distribution("spacy-denkd").entry_points
print(len([x.load() for x in ours.select(group="spacy_factories")]))
"""
    assert python("-c", code).stdout == "4\n"
