"""Fail if the built site or the README links to a file that is not there."""

import re
import sys
from pathlib import Path
from urllib.parse import unquote

PAGES = [*Path("_docs").rglob("*.html"), Path("README.md"), Path("CONTRIBUTING.md")]
LINK = {".html": r'<(?:a|img) [^>]*?(?:href|src)="([^"#?]+)', ".md": r"\]\(([^)#\s]+)"}

dead = [
    f"{page}: {link}"
    for page in PAGES
    for link in set(re.findall(LINK[page.suffix], page.read_text("utf-8")))
    if not re.match(r"\w+:", link) and not (page.parent / unquote(link)).exists()
]
print("\n".join(dead) or f"No dead link in {len(PAGES)} pages.")
sys.exit(bool(dead))
