"""nbdev processors that turn a notebook into a page. `doc_procs` in pyproject.toml names them. None runs a cell."""

import ast
import re
from typing import Any

from fastcore.nbio import mk_cell
from nbdev.process import Processor

from manual.entries import entry
from manual.source import definitions, public_names, read


class AddEntries(Processor):  # type: ignore[misc]
    "After each exported cell, add an entry for each of its functions and classes, and for its public constants."

    def begin(self) -> None:
        cells, module, level = [], "", 2
        for cell in self.nb.cells:
            cells.append(cell)
            if cell.cell_type == "markdown" and re.search(r"^## ", cell.source, re.MULTILINE):
                level = 3  # Until then 2, since Quarto does not index a subsection that is outside any section.
            if target := cell.directives_.get("default_exp"):
                module = f"rlm_lit.{target}".removesuffix(".__init__")
            if cell.cell_type == "code" and cell.directives_.keys() & {"export", "exporti"}:
                for name, node in definitions(ast.parse(cell.source).body).items():
                    public_module = public_names().get((module, name))
                    is_shown = "export" in cell.directives_ and hasattr(node, "body") and not name.startswith("_")
                    if public_module or is_shown:
                        cells.append(mk_cell(entry(read(module, name), level, public_module), "markdown"))
        self.nb.cells = cells


def tidy_outputs(cell: Any) -> None:
    "Drop the `__main__.` of classes that a notebook defines, and keep Quarto from loading scripts for HTML outputs."
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        for holder, key in ((output, "text"), (data, "text/plain")):
            if key in holder:
                holder[key] = "".join(holder[key]).replace("__main__.", "")
        # Any text/html output makes Quarto load jQuery and RequireJS from a CDN. Raw HTML in Markdown does not.
        if html := "".join(data.pop("text/html", "")):
            fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", html))])
            data["text/markdown"] = f"{fence}{{=html}}\n{html}\n{fence}\n"
