"""The wheels that install a pipeline on another machine."""

import re
import shutil
import subprocess
import sys
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from contextlib import redirect_stdout
from hashlib import sha256
from importlib.metadata import distributions
from importlib.resources import files
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from spacy.cli.package import package
from spacy.language import Language
from spacy.util import load_meta

from ..errors import DenkdError
from ..pipeline.privacy import forget
from ..support.files import keep_modes, replacing, write_json

_WHEEL = "Wheel-Version: 1.0\nGenerator: spacy-denkd\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_SHIPPED = {".py", ".typed", ".cfg", ".csv", ".txt", ".html"}


def build_wheels(nlp: Language, output: Path, changes: Mapping[str, Any]) -> list[Path]:
    """That of the plugin and that of a loaded pipeline, whose meta gets these changes."""
    assert nlp.path is not None
    meta = load_meta(nlp.path / "meta.json") | dict(changes)
    if not re.fullmatch(r"\w+", meta["name"], re.ASCII):
        raise DenkdError(f'"{meta["name"]}" cannot name a package. Use letters, digits and _.')
    if not re.fullmatch(r"\d+(\.\d+)*((a|b|rc|\.post|\.dev)\d+)?", meta["version"]):
        raise DenkdError(f'"{meta["version"]}" is not a version. Versions look like 1.2.0.')
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        built = (_plugin_wheel(Path(folder)), _pipeline_wheel(nlp, meta, Path(folder)))
        return [_deliver(wheel, output) for wheel in built]


def _deliver(wheel: Path, output: Path) -> Path:
    """Earlier ones move to a subfolder: beside it, they would make `pip install *.whl` fail."""
    with replacing(path := output / wheel.name) as temporary:
        shutil.move(wheel, temporary)
        for older in output.glob(f"{wheel.name.partition('-')[0]}-*.whl"):
            keep_modes(older, temporary)
            (output / "older").mkdir(exist_ok=True)
            older.replace(output / "older" / older.name)
    return path


def _pipeline_wheel(nlp: Language, meta: dict[str, Any], folder: Path) -> Path:
    print(f"Building the wheel of {meta['lang']}_{meta['name']}", file=sys.stderr)
    # An earlier release, or another program, may have saved it with words and paths.
    model = Path(shutil.copytree(str(nlp.path), folder / "model"))
    write_json(model / "meta.json", meta)
    forget(nlp, model)
    with redirect_stdout(StringIO()):  # it tells of its temporary files
        package(model, folder, meta_path=model / "meta.json", create_sdist=False)
    shutil.rmtree(model)
    [setup] = folder.glob("*/setup.py")
    # With the tools that are installed: an isolated build would need the network.
    command = [sys.executable, "-m", "build", "--no-isolation", "--wheel"]
    result = subprocess.run(command, cwd=setup.parent, capture_output=True, text=True)
    if result.returncode:
        raise DenkdError(f"Cannot build {nlp.path}:\n{(result.stdout + result.stderr)[-2000:]}")
    return next(setup.parent.glob("dist/*.whl"))


def _plugin_wheel(folder: Path) -> Path:
    """From the installed files, because most users have no checkout to build from."""
    # An editable install also finds the checkout's egg-info, which lacks two of the files.
    installed = next(x for x in distributions(name="spacy-denkd") if x.read_text("METADATA"))
    stem = f"spacy_denkd-{installed.version}"
    contents = {f"{stem}.dist-info/WHEEL": _WHEEL.encode()}
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        if text := installed.read_text(name):
            contents[f"{stem}.dist-info/{name}"] = text.encode()
    for package_name in ("spacy_denkd", "spacy_denkd.configs"):
        root = Path(str(files(package_name)))
        for path in sorted(path for path in root.rglob("*") if path.suffix in _SHIPPED):
            name = f"{package_name.replace('.', '/')}/{path.relative_to(root).as_posix()}"
            contents[name] = path.read_bytes()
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
