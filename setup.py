"""Hand the requirements in settings.ini to setuptools. All other metadata is in pyproject.toml."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import setup

settings = ConfigParser(interpolation=None)
settings.read_string(Path(__file__).with_name("settings.ini").read_text(encoding="utf-8"))

setup(
    install_requires=settings["requirements"]["install"].strip().splitlines(),
    extras_require={extra: lines.strip().splitlines() for extra, lines in settings["extras"].items()},
)
