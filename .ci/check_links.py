"""Fail if the built site or the README has a dead link, or if a page loads anything from another host."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

MARKDOWN_LINK = re.compile(r"\]\(([^)\s]+)")
CSS_LOAD = re.compile(r"""(?:url\(\s*["']?|@import\s*["'])((?:https?:)?//[^"')\s]+)""")
SCRIPT_LOAD = re.compile(r"""\b(?:import|from|fetch|src\s*=)\s*\(?\s*["'`]((?:https?:)?//[^"'`]+)""")


class Page(HTMLParser):
    "What a file links to, what a browser loads along with it, and the anchors in it."

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.links, self.loads, self.anchors = set[str](), set[str](), set[str]()
        text = path.read_text("utf-8")
        if path.suffix == ".html":
            self.feed(text)
        elif path.suffix == ".css":
            self.loads.update(CSS_LOAD.findall(text))
        else:
            self.links.update(MARKDOWN_LINK.findall(text))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value for name, value in attrs if value}
        for name, value in given.items():
            if name == "id":
                self.anchors.add(value)
            elif name == "href" and (tag == "a" or given.get("rel") in ("canonical", "next", "prev")):
                self.links.add(value)
            elif name in ("href", "xlink:href", "src", "poster", "data"):
                self.loads.add(value)
            elif name == "srcset":
                self.loads.update(choice.split()[0] for choice in value.split(", "))
            elif name == "style":
                self.loads.update(CSS_LOAD.findall(value))

    def handle_data(self, data: str) -> None:
        if self.cdata_elem in ("style", "script"):
            self.loads.update((CSS_LOAD if self.cdata_elem == "style" else SCRIPT_LOAD).findall(data))


read = cache(Page)


def faults(path: Path) -> Iterator[str]:
    page = read(path.resolve())
    for address in sorted(page.links | page.loads):
        parts = urlsplit(address)
        if parts.netloc and address in page.loads:
            yield f"{path} loads {address} from another host"
        elif not (parts.scheme or parts.netloc):
            target = (path.parent / unquote(parts.path) if parts.path else path).resolve()
            if not target.exists():
                yield f"{path} links to {address}, which is not there"
            elif parts.fragment and target.suffix == ".html" and unquote(parts.fragment) not in read(target).anchors:
                yield f"{path} links to {address}, which has no such anchor"


if __name__ == "__main__":
    site = Path("_docs")
    paths = [site / "index.html", *site.rglob("*.html"), *site.rglob("*.css"), *Path().glob("*.md")]
    found = [fault for path in dict.fromkeys(paths) for fault in faults(path)]
    print("\n".join(found) or f"No dead link, and nothing from another host, in {len(set(paths))} files.")
    sys.exit(bool(found))
