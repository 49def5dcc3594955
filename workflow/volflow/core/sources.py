"""Digests of source code: what a file does, together with all that it imports from volflow."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

PACKAGE = Path(__file__).resolve().parents[1]


class _Source(NamedTuple):
    digest: bytes
    imports: frozenset[str]


def code_digest(path: Path) -> str:
    """Changes with the code of `path` or of what it imports, but not with comments or layout."""
    digests = sorted(_read(file).digest for file in imported_files(path))
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def imported_files(path: Path) -> set[Path]:
    """`path` and every volflow module that it reaches. Nothing is imported to find them."""
    found, pending = set(), [path]
    while pending:
        file = pending.pop()
        if file not in found:
            found.add(file)
            pending.extend(_package_files(_read(file).imports))
    return found


def outside_imports(path: Path) -> set[str]:
    """Top-level names of the other packages that `path` needs, directly or through volflow."""
    names = {name for file in imported_files(path) for name in _read(file).imports}
    return {name.partition(".")[0] for name in names} - {PACKAGE.name}


def _package_files(modules: frozenset[str]) -> Iterator[Path]:
    for module in modules:
        top, *rest = module.split(".")
        if top == PACKAGE.name and (file := PACKAGE.joinpath(*rest).with_suffix(".py")).is_file():
            yield file


@cache
def _read(path: Path) -> _Source:
    tree = ast.parse(path.read_bytes(), path)
    imports: set[str] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                imports.update(alias.name for alias in names)
            case ast.ImportFrom(module=str(module), names=names):
                imports.update([module], (f"{module}.{alias.name}" for alias in names))
            case ast.Module() | ast.ClassDef() | ast.FunctionDef():
                if ast.get_docstring(node, clean=False) is not None:
                    del node.body[0]
    return _Source(hashlib.sha256(ast.dump(tree).encode()).digest(), frozenset(imports))
