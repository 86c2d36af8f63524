"""What ptxcheck and gpucheck share: the tables' builds, running compilers, and the report."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SKIPPED = 77
ROOT = Path(__file__).resolve().parent.parent

# A compute capability that stands for any GPU but NVIDIA's.
OTHER_VENDORS = 0

# What NVIDIA's cards give a group. The driver may add a few bytes to a kernel's, and refuse it.
NVIDIA_LOCAL_BYTES = 48 * 1024


@dataclass(frozen=True)
class Build:
    operation: str
    variant: str
    flavor: int
    capability: int
    options: str
    source: str
    instruction: str | None = None
    is_default: bool = True  # dispatch may pick it for this kind of GPU


@dataclass(frozen=True)
class Usage:
    """Of a build's hungriest kernel."""

    registers: int
    spilled_bytes: int
    local_bytes: int


# Compiles a build for a target. It may write files whose names start with the path.
Compiler = Callable[[Build, str, Path], Usage]


class RejectedError(Exception):
    """A tool refused its input."""


def run(
    command: list[str], text: str = "", folder: Path | None = None
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command, input=text, cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode:
        message = done.stderr.strip() or done.stdout.strip()
        raise RejectedError(message or f"{command[0]} ended with status {done.returncode}")
    return done


def require_local_memory_to_spare(usage: Usage) -> None:
    if usage.local_bytes >= NVIDIA_LOCAL_BYTES:
        raise RejectedError(
            f"it takes {usage.local_bytes} bytes of local memory, "
            f"and NVIDIA's cards need it to take fewer than {NVIDIA_LOCAL_BYTES}"
        )


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "subjects",
        nargs="*",
        metavar="OPERATION|FILE.cl",
        help="bitmill's operations (default: all), or kernel files of your own",
    )
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument(
        "-D", action="append", default=[], metavar="NAME[=VALUE]", help="a macro for your files"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the compiled code")
    return parser


def require(programs: Iterable[str], files: dict[str, Path], tool: str) -> None:
    """Ends the run as skipped if something is missing. `files` maps packages to a file of each."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    os.environ["PATH"] += f"{os.pathsep}{cache}/bitmill/compilers/bin"
    missing = [program for program in programs if not shutil.which(program)]
    missing += [package for package, file in files.items() if not file.exists()]
    if missing:
        print(f"{tool}: skipped, for lack of {' and '.join(missing)}; run tools/install-compilers")
        raise SystemExit(SKIPPED)


def file_builds(path: Path, macros: list[str], capabilities: list[int]) -> list[Build]:
    """A user's file, with the headers and the macros that `bitmill run` would give it."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError(f"{path} has NUL bytes; save it as UTF-8")
    source = f"#line 1 {json.dumps(str(path), ensure_ascii=False)}\n{text}\n"
    options = ["-cl-std=CL1.2", f"-I{ROOT / 'cl'}", f"-I{path.resolve().parent}"]
    options += [f"-D{macro}" for macro in macros]
    builds = []
    for capability in capabilities:
        vendor = f"-DBITMILL_PTX={capability}" if capability else "-DBITMILL_NATIVE_DOT"
        builds.append(
            Build("file", path.name, 0, capability, shlex.join([*options, vendor]), source)
        )
    return builds


def list_builds(
    parser: argparse.ArgumentParser, args: argparse.Namespace, capabilities: list[int]
) -> list[Build]:
    paths = [Path(name) for name in args.subjects if "." in name or os.sep in name]
    if paths and len(paths) < len(args.subjects):
        parser.error("name either operations or files")
    if args.D and not paths:
        parser.error("-D is for kernel files of your own")
    if paths:
        try:
            return [build for path in paths for build in file_builds(path, args.D, capabilities)]
        except (OSError, ValueError) as error:
            parser.error(str(error))
    lister = args.build / "list_builds"
    if not lister.exists():
        parser.error(f"{lister} is missing; build bitmill first")
    lines = run([str(lister), *map(str, capabilities)]).stdout.splitlines()
    builds = [Build(**json.loads(line)) for line in lines]
    builds = [b for b in builds if not args.subjects or b.operation in args.subjects]
    if not builds:
        parser.error("no variant matches")
    return builds


def report(tool: str, compiler: Compiler, jobs: list[tuple[Build, str]], keep: Path | None) -> int:
    """Compiles each build for its target, and prints a line for it. Returns the exit status."""

    def attempt(job: tuple[Build, str]) -> tuple[bool, str]:
        build, target = job
        name = f"{build.operation:17} {build.variant:14} {build.flavor:6} {target:8}"
        stem = f"{build.operation}.{build.variant}.{build.flavor}.{target}"
        try:
            with tempfile.TemporaryDirectory() as folder:
                usage = compiler(build, target, Path(keep or folder).resolve() / stem)
        except RejectedError as error:
            return False, f"{name} FAILED\n{error}"
        return True, f"{name} {usage.local_bytes:6} {usage.registers:9} {usage.spilled_bytes:7}"

    if keep:
        keep.mkdir(parents=True, exist_ok=True)
    failures = 0
    print(f"{'operation':17} {'variant':14} flavor target    local registers  spills")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for passed, line in pool.map(attempt, jobs):
            print(line, flush=True)
            failures += not passed
    print(f"{tool}: {len(jobs) - failures} assembled, {failures} rejected")
    return 1 if failures else 0
