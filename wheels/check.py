"""Proves what a Linux machine without Docker can: sdist, then wheel, repair and tests for each Python given.

The first Python is also tested with the oldest dependencies that pyproject.toml allows. Repaired wheels are left
in wheelhouse/. They need this machine's glibc, so the ones to publish are cibuildwheel's.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
SETTINGS = ROOT / "wheels" / "cibuildwheel.toml"
MOST_BYTES = 3_000_000


class Environment:
    def __init__(self, python: str, folder: Path) -> None:
        subprocess.run([python, "-m", "venv", folder], check=True)
        self.folder = folder

    def run(self, *command: str | Path, cwd: Path = ROOT) -> None:
        print("+", shlex.join(map(str, command)), flush=True)
        path = f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(command, cwd=cwd, env=os.environ | {"PATH": path, "PYTHONPATH": ""}, check=True)

    def pip(self, *arguments: str | Path) -> None:
        self.run("pip", "--quiet", "--disable-pip-version-check", *arguments)

    def install_and_test(self, *requirements: str | Path) -> None:
        """As cibuildwheel would."""
        settings = tomllib.loads(SETTINGS.read_text())["tool"]["cibuildwheel"]
        self.pip("install", "--no-compile", *requirements, *settings["test-requires"])
        with TemporaryDirectory() as outside:
            for source in settings["test-sources"]:
                Path(outside, source).parent.mkdir(exist_ok=True)
                (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, Path(outside, source))
            self.run(*shlex.split(settings["test-command"]), cwd=Path(outside))


def oldest_dependencies() -> list[str]:
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return [requirement.replace(">=", "==") for requirement in declared]


def build_wheel(environment: Environment, tools: Environment, sdist: Path) -> Path:
    built, repaired = environment.folder / "built", environment.folder / "repaired"
    environment.pip("wheel", "--no-deps", "--no-cache-dir", "--wheel-dir", built, sdist)
    tools.run("auditwheel", "repair", "--wheel-dir", repaired, *built.iterdir())
    (wheel,) = repaired.iterdir()
    print(f"{wheel.name}: {wheel.stat().st_size:,} bytes", flush=True)
    if wheel.stat().st_size > MOST_BYTES:
        sys.exit(f"The wheel is over {MOST_BYTES:,} bytes.")
    (ROOT / "wheelhouse").mkdir(exist_ok=True)
    return Path(shutil.copy(wheel, ROOT / "wheelhouse"))


def check(pythons: list[str], from_git: bool, work: Path) -> None:
    tools = Environment(sys.executable, work / "tools")
    tools.pip("install", "build", "auditwheel", "patchelf", "cibuildwheel")
    for platform in ("linux", "macos", "windows"):
        tools.run("cibuildwheel", "--config-file", SETTINGS, "--platform", platform, "--print-build-identifiers")
    tools.run("python", "-m", "build", "--quiet", "--sdist", "--outdir", work / "sdist")
    (sdist,) = (work / "sdist").iterdir()
    for number, python in enumerate(pythons):
        environment = Environment(python, work / f"python{number}")
        wheel = build_wheel(environment, tools, sdist)
        environment.install_and_test(wheel)
        if number == 0:
            environment.install_and_test(wheel, *oldest_dependencies())
    if from_git:
        Environment(pythons[0], work / "git").install_and_test(f"git+{ROOT.as_uri()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=[sys.executable], help="interpreters, oldest first")
    parser.add_argument("--git", action="store_true", help="also install the last commit from a git+file:// URL")
    options = parser.parse_args()
    with TemporaryDirectory() as work:
        try:
            check(options.pythons, options.git, Path(work))
        except subprocess.CalledProcessError as error:
            sys.exit(str(error))
