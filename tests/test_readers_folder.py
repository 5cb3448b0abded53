"""What a folder gives, and what it keeps back."""

import io
import os
import pickle
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rlm_lit.errors import InputError
from rlm_lit.helpers.files import extract_file, extract_page, list_files
from rlm_lit.helpers.text import search
from rlm_lit.material.load import load_material
from rlm_lit.readers import folder as folder_reader

SAMPLES = Path(__file__).parent / "data/material"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def test_files_come_back_whole_and_hits_carry_file_and_line(tmp_path):
    files = {"a.py": "one\n=== src/b.py ===\nneedle", "empty.txt": "", "src/b.py": "\n\nNeedle\n"}
    context = pickle.loads(pickle.dumps(load_material(write(tmp_path, files)).value))
    assert {name: extract_file(name, context=context) for name in list_files(context=context)} == files
    assert [(hit.file, hit.line) for hit in search("needle", context=context)] == [("a.py", 3), ("src/b.py", 3)]


@pytest.mark.skipif(not shutil.which("git"), reason="compares with git")
@pytest.mark.parametrize("inside", ["", "src"])
def test_ignore_rules_agree_with_git(tmp_path, inside):
    names = ["a.log", "keep.log", "top.txt", "build/x", "build/keep", "out/a", "out/keep", "private.md", "doc/a/b.tmp"]
    files = dict.fromkeys(names + [f"src/{name}" for name in names], "text")
    files[".gitignore"] = (
        "# note\r\n*.log\r\n!keep.log\n/top.txt\nbuild/\n!build/keep\nout/*\n!out/keep\ndoc/**/*.tmp\n!\n"
    )
    files["src/.gitignore"] = "\ufeff!a.log\nkeep.log\n"
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    write(tmp_path, files | {".git/info/exclude": "private.md\n"})
    command = ["git", "-c", "core.excludesFile=", "ls-files", "--others", "--exclude-standard"]
    expected = subprocess.check_output(command, cwd=tmp_path / inside, text=True).split()
    assert sorted(load_material(tmp_path / inside).value.files) == sorted(expected)


def test_an_ignored_folder_loads_when_it_is_asked_for(tmp_path):
    write(tmp_path, {".git/HEAD": "", ".gitignore": "logs/\n", "logs/today/a.txt": "text"})
    assert load_material(tmp_path / "logs").value.files == ["today/a.txt"]


def test_what_is_skipped_is_absent_and_reported(tmp_path):
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + "HIDDEN" * 10
    secrets = {".env": "HIDDEN", "api/.env.local": "HIDDEN", "Prod.ENV": "HIDDEN", "deploy": key}
    others = {
        "app.py": "code",
        ".env.example": "A=",
        ".gitignore": "!.env\n",
        "a.bin": b"\0\1HIDDEN",
        ".git/x": "HIDDEN",
    }
    project = write(tmp_path / "project", secrets | others)
    write(tmp_path, {"outside/file.txt": "HIDDEN"})
    for link, target in {"out": "../outside", "out.txt": "../outside/file.txt", "in": ".env", "loop": "loop"}.items():
        (project / link).symlink_to(target)
    os.mkfifo(project / "pipe")
    material = load_material(project)
    assert "HIDDEN" not in material.value + material.shape
    assert material.value.files == [".env.example", ".gitignore", "app.py"]
    assert material.value.skipped == dict.fromkeys(secrets, "secret") | {
        "a.bin": "binary",
        ".git/": "made by a tool",
        "out": "link that leaves the folder",
        "out.txt": "link that leaves the folder",
        "in": "link within the folder",
        "loop": "link within the folder",
        "pipe": "not a regular file",
    }
    assert "Skipped 11: .env (secret)" in material.shape


def test_the_hash_and_shape_do_not_depend_on_where_the_folder_is(tmp_path):
    here, there = (load_material(write(tmp_path / name, {"a/b.txt": "text"})) for name in ("here", "there"))
    assert (here.sha256, here.shape) == (there.sha256, there.shape)


def test_documents_in_a_folder_are_read():
    context = load_material(SAMPLES).value
    [hit] = search("impeller", context=context)
    assert (hit.file, hit.page) == ("manual.pdf", 3)
    assert extract_page(1, context=context).startswith("Bilge pump")
    assert "Petrel,2011" in extract_file("fleet.xlsx", context=context)
    assert context.skipped == {"locked.pdf": "no readable text", "scan.pdf": "no readable text"}


def test_several_paths_keep_their_names_apart(tmp_path):
    write(tmp_path, {"a/notes.txt": "first", "b/notes.txt": "second", "c.bin": b"\0\1"})
    paths = [tmp_path / "a/notes.txt", tmp_path / "b", tmp_path / "b/notes.txt"]
    assert load_material(paths).value.files == ["a/notes.txt", "b/notes.txt"]
    with pytest.raises(InputError, match=r"c\.bin is binary"):
        load_material([*paths, tmp_path / "c.bin"])


def test_a_folder_with_nothing_to_read_says_why(tmp_path):
    with pytest.raises(InputError, match="1 secret"):
        load_material(write(tmp_path, {".env": "A=1"}))


def test_only_text_counts_towards_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_reader, "MAX_FOLDER_BYTES", 1000)
    assert load_material(write(tmp_path, {"a.txt": "a" * 600, "film": bytes(5000)})).value.files == ["a.txt"]
    with pytest.raises(InputError, match="over the limit"):
        load_material(write(tmp_path, {"b.txt": "b" * 600}))


@pytest.mark.parametrize(("terminal", "pause", "shown"), [(True, 0.35, True), (True, 0, False), (False, 0.35, False)])
def test_progress_shows_on_a_terminal_when_loading_is_slow(tmp_path, monkeypatch, terminal, pause, shown):
    class Stream(io.StringIO):
        def isatty(self):
            return terminal

    read = folder_reader._read
    monkeypatch.setattr(folder_reader, "_read", lambda *given: time.sleep(pause) or read(*given))
    monkeypatch.setattr(sys, "stderr", Stream())
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    load_material(write(tmp_path, {"a.txt": "a", "b.txt": "b"}))
    assert ("Reading" in sys.stderr.getvalue()) == shown
