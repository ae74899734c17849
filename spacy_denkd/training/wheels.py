import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy.cli.package import package
from spacy.util import load_meta

from ..errors import DenkdError
from ..files import write_json
from ..pipeline.tokenizer import pipeline_name

# Takes the place of the __init__.py that `spacy package` writes.
_LOADER = """\
from pathlib import Path

from spacy.util import get_model_meta, load_model_from_init_py

__version__ = get_model_meta(Path(__file__).parent)["version"]


def load(**overrides):
    # A config that sources this pipeline lends it its vocab, and spaCy refuses a vocab of
    # another language. Nothing in this pipeline depends on the language, so take the vocab's.
    if lang := getattr(overrides.get("vocab"), "lang", None):
        overrides["config"] = {**overrides.get("config", {}), "nlp.lang": lang}
    return load_model_from_init_py(__file__, **overrides)
"""


def build_pipeline_wheel(
    model: Path, lang: str, performance: dict[str, float], output: Path
) -> Path:
    """Package a trained student as xx_denkd_<lang>, and return the wheel's path."""
    ours = version("spacy-denkd")
    meta = load_meta(model / "meta.json") | {
        "name": pipeline_name(lang),
        "version": ours,
        "description": f"Named entities with uncertainty ({lang}), trained without target labels.",
        # Every later release opens this pipeline, so there is no upper bound.
        "requirements": [f"spacy-denkd>={ours}"],
        "performance": performance,
    }
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=output, prefix=".") as name:
        folder = Path(name)
        write_json(folder / "meta.json", meta)
        package(model, folder, meta_path=folder / "meta.json", create_sdist=False)
        [loader] = folder.glob("*/*/__init__.py")
        loader.write_text(_LOADER, encoding="utf-8")
        return build_wheel(loader.parent.parent, output)


def build_wheel(project: Path, output: Path) -> Path:
    """Build with the tools that are installed: an isolated build would need the network."""
    output.mkdir(parents=True, exist_ok=True)
    print(f"Building the wheel of {project.resolve().name}", file=sys.stderr)
    with TemporaryDirectory(dir=output, prefix=".") as folder:
        # Going through an sdist keeps stale files in a checkout's build/ out of the wheel.
        direct = [] if (project / "pyproject.toml").exists() else ["--wheel"]
        command = [sys.executable, "-m", "build", "--no-isolation", *direct, "--outdir", folder]
        result = subprocess.run([*command, str(project)], capture_output=True, text=True)
        if result.returncode:
            raise DenkdError(f"Cannot build {project}:\n{(result.stdout + result.stderr)[-2000:]}")
        wheel = next(Path(folder).glob("*.whl"))
        return wheel.replace(output / wheel.name)
