"""The docs take the meaning of an argument from a comment on its line, or directly above it."""

from manual.source import public_names, read, unexplained


def test_every_public_argument_is_explained():
    missing = [f"{module}: {each}" for module, name in public_names() for each in unexplained(read(module, name))]
    assert not missing, "These arguments need a comment:\n" + "\n".join(missing)
