import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy.cli.package import package
from spacy.util import load_meta

from ..errors import DenkdError
from ..pipeline.tokenizer import pipeline_meta
from ..support.files import write_json


def build_pipeline_wheel(
    model: Path, lang: str, performance: dict[str, float], output: Path
) -> Path:
    """Package a trained student as xx_denkd_<lang>, and return the wheel's path."""
    meta = load_meta(model / "meta.json") | pipeline_meta(lang)
    meta |= {
        "description": f"Named entities with uncertainty ({lang}), trained without target labels.",
        "performance": performance,
    }
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=output, prefix=".") as name:
        folder = Path(name)
        write_json(folder / "meta.json", meta)
        package(model, folder, meta_path=folder / "meta.json", create_sdist=False)
        [setup] = folder.glob("*/setup.py")
        return build_wheel(setup.parent, output)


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
        # With two versions there, `pip install *.whl` would fail.
        for older in output.glob(f"{wheel.name.partition('-')[0]}-*.whl"):
            older.unlink()
        return wheel.replace(output / wheel.name)
