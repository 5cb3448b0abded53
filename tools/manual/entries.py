"""Write a definition as Markdown: its signature, its docstring and a table of its arguments."""

import re

from manual.source import Argument, Definition

WIDTH = 80  # of a signature that still fits the page on one line


def _prose(text: str) -> str:
    "Escape what Pandoc would take for a tag, a formula, a citation, a quotation or a table's border, except in code."
    return re.sub(r"(?ms)(`+).*?\1|^    [^\n]*|([<$@|\"])", lambda found: "\\" * bool(found[2]) + found[0], text)


def _code(text: str) -> str:
    return f"`` {text} ``" if text else ""


def signature(definition: Definition) -> str:
    if not definition.keyword:
        return definition.value
    start, arguments = f"{definition.keyword} {definition.name}", [*map(str, definition.arguments)]
    if definition.keyword == "class" and not arguments:
        return f"{start}({definition.bases})" if definition.bases else start
    end = f") -> {definition.returns}" if definition.returns else ")"
    line = f"{start}({', '.join(arguments)}{end}"
    return line if len(line) <= WIDTH else "\n".join([f"{start}(", *(f"    {each}," for each in arguments), end])


def _table(heading: tuple[str, str], rows: list[tuple[Argument, str]]) -> str:
    lines = [
        f"| {_code(row.name)} | {_code(middle)} | {_prose(' '.join(row.meaning.split()))} |" for row, middle in rows
    ]
    return "\n".join([f"| {' | '.join(heading)} | Meaning |", "|---|---|------|", *lines]) if rows else ""


def entry(definition: Definition, level: int, public_module: str | None) -> str:
    "An internal name gets a table only for what its source explains, and no entries for its methods."
    arguments = [each for each in definition.arguments if not each.is_separator and (public_module or each.meaning)]
    attributes = [each for each in definition.attributes if public_module or each.meaning]
    origin = f"`from {public_module} import {definition.name.split('.')[0]}`" if public_module else "Internal"
    parts = [
        f"{'#' * level} {definition.name} {{.entry{'' if public_module else ' .internal'}}}",
        f"[{origin}]{{.origin}}" if "." not in definition.name else "",
        f"````python\n{signature(definition)}\n````",
        _prose(definition.docstring),
        _table(("Argument", "Default"), [(each, each.default) for each in arguments]),
        _table(("Attribute", "Type"), [(each, each.annotation) for each in attributes]),
        *(entry(method, 3, public_module) for method in definition.methods if public_module),
    ]
    return "\n\n".join(filter(None, parts))
