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
            pending.extend(_package_files(file))
    return found


def outside_imports(path: Path) -> set[str]:
    """Top-level names of the other packages that `path` needs, directly or through volflow."""
    names = {name for file in imported_files(path) for name in _read(file).imports}
    return {name.partition(".")[0] for name in names} - {PACKAGE.name}


@cache
def _package_files(path: Path) -> list[Path]:
    names = [module.split(".") for module in _read(path).imports]
    files = (PACKAGE.joinpath(*rest).with_suffix(".py") for top, *rest in names if top == "volflow")
    return [file for file in files if file.is_file()]


@cache
def _read(path: Path) -> _Source:
    tree = ast.parse(path.read_bytes(), path)
    imports: set[str] = set()
    for node in _statements(tree):
        match node:
            case ast.Import(names=names):
                imports.update(alias.name for alias in names)
            case ast.ImportFrom(module=str(module), names=names):
                imports.update([module], (f"{module}.{alias.name}" for alias in names))
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
    return _Source(hashlib.sha256(ast.dump(tree).encode()).digest(), frozenset(imports))


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def _is_docstring(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
