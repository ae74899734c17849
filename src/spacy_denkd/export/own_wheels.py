"""Our own wheels, from the installed files: most users have no checkout to build from."""

from base64 import urlsafe_b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.metadata import Distribution, distributions
from importlib.resources import files
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from packaging.requirements import Requirement

RUNTIME = "spacy-denkd-runtime"
_WHEEL = "Wheel-Version: 1.0\nGenerator: spacy-denkd\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_SHIPPED = {".py", ".typed", ".cfg", ".csv", ".txt", ".html"}
_TO_TAG = ("spacy", "tokenizers", "regex", "onnxruntime")
_RUNTIME_ENTRIES = """
[spacy_factories]
spacy_denkd_runtime = spacy_denkd_runtime

[spacy_languages]
xx_any = spacy_denkd_runtime:AnyLanguage
"""


def installed() -> Distribution:
    # An editable install also finds the checkout's egg-info, which lacks two of the files.
    return next(x for x in distributions(name="spacy-denkd") if x.read_text("METADATA"))


def plugin_wheel(folder: Path) -> Path:
    info = {name: installed().read_text(name) for name in ("METADATA", "entry_points.txt")}
    return _wheel(folder, "spacy-denkd", _code("spacy_denkd") | _code("spacy_denkd.configs"), info)


def runtime_wheel(folder: Path) -> Path:
    """The same code without its heavy requirements, in a place where the plugin outranks it."""
    plugin = installed()
    needs = (Requirement(line) for line in plugin.requires or ())
    metadata = [
        "Metadata-Version: 2.4",
        f"Name: {RUNTIME}",
        f"Version: {plugin.version}",
        "Summary: What an exported spacy-denkd pipeline needs to tag text",
        *(f"{x}: {plugin.metadata[x]}" for x in ("License-Expression", "Requires-Python")),
        *(f"Requires-Dist: {x.name}{x.specifier}" for x in needs if x.name in _TO_TAG),
    ]
    code = _code("spacy_denkd")
    contents = {f"spacy_denkd_runtime/lib/{name}": data for name, data in code.items()}
    contents["spacy_denkd_runtime/__init__.py"] = code["spacy_denkd/export/runtime.py"]
    info = {"METADATA": "\n".join([*metadata, ""]), "entry_points.txt": _RUNTIME_ENTRIES}
    return _wheel(folder, RUNTIME, contents, info)


def _code(package: str) -> dict[str, bytes]:
    root = Path(str(files(package)))
    return {
        f"{package.replace('.', '/')}/{path.relative_to(root).as_posix()}": path.read_bytes()
        for path in sorted(root.rglob("*"))
        if path.suffix in _SHIPPED
    }


def _wheel(folder: Path, name: str, code: dict[str, bytes], info: Mapping[str, str | None]) -> Path:
    stem = f"{name.replace('-', '_')}-{installed().version}"
    info = {**info, "WHEEL": _WHEEL, "licenses/LICENSE": installed().read_text("licenses/LICENSE")}
    contents = code | {f"{stem}.dist-info/{x}": text.encode() for x, text in info.items() if text}
    record = [
        f"{name},sha256={urlsafe_b64encode(sha256(x).digest()).decode().rstrip('=')},{len(x)}\n"
        for name, x in contents.items()
    ]
    contents[f"{stem}.dist-info/RECORD"] = "".join(
        [*record, f"{stem}.dist-info/RECORD,,\n"]
    ).encode()
    with ZipFile(wheel := folder / f"{stem}-py3-none-any.whl", "w", ZIP_DEFLATED) as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
    return wheel
