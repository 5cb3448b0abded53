"""Programs and folders from the first release keep working."""

import inspect
import json
import shutil
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest
import typer.main
from support import cell

from rlm_lit import RLM, Strategy
from rlm_lit.analysis import load_runs, replay
from rlm_lit.cli import app
from rlm_lit.compat import MOVED
from rlm_lit.experiments import Sweep, jsonl_task
from rlm_lit.models import scripted

RELEASED = Path(__file__).parent / "data/released"
REMOVED = {"rlm_lit.turn": ["Referee", "Verdict"]}  # machinery that no program could use by itself


def frozen(name):
    return json.loads((RELEASED / f"{name}.json").read_text())


def takes_the_old_calls(thing, old):
    positional = [name for name, kind, _ in old if kind.startswith("POSITIONAL")]
    named = [name for name, kind, _ in old if "VAR" not in kind and kind != "POSITIONAL_ONLY"]
    needed = [name for name, kind, is_needed in old if is_needed and "VAR" not in kind]
    signature = inspect.signature(thing)
    try:
        signature.bind(**dict.fromkeys(needed)), signature.bind(**dict.fromkeys(named))
    except TypeError:
        return False
    return [*signature.parameters][: len(positional)] == positional


def test_public_names_take_the_same_arguments():
    broken = []
    for path, members in frozen("api").items():
        module, name = path.split(":")
        thing = getattr(import_module(module), name)
        for member, old in members.items():
            now = getattr(thing, member) if member else thing
            if old is not None and not takes_the_old_calls(now, old):
                broken.append(f"{path} {member}")
    assert broken == []


def test_every_function_and_class_imports_from_where_it_did():
    names = frozen("names")
    lost = {module: [name for name in names[module] if not hasattr(import_module(module), name)] for module in names}
    assert {module: sorted(gone) for module, gone in lost.items() if gone} == REMOVED


def test_every_old_path_leads_somewhere():
    def find(path):
        module, _, name = path.partition(":")
        return getattr(import_module(f"rlm_lit.{module}"), name) if name else import_module(f"rlm_lit.{module}")

    assert [old for old, new in MOVED.items() if find(old) != find(new)] == []


def test_commands_take_the_same_flags():
    for path, flags in frozen("flags").items():
        command = typer.main.get_command(app)
        for name in path.split()[1:]:
            command = command.commands[name]
        assert set(flags) <= {flag for option in command.params for flag in option.opts + option.secondary_opts}, path


def test_an_old_sweep_folder_opens_and_goes_on(tmp_path):
    folder = shutil.copytree(RELEASED / "sweep", tmp_path / "sweep")
    assert sorted(run.answer for run in load_runs(folder)) == ["2", "3"]
    sweep = Sweep(jsonl_task(RELEASED / "task.jsonl"), "rlm", lambda messages: cell("FINAL(len(context))"), out=folder)
    assert sorted(sweep.run(progress=False).trials.score) == [0, 1]


def test_the_old_prompt_functions_give_what_is_sent():
    from rlm_lit.prompts.opening import Briefing, opening

    rlm = RLM(lambda messages: cell("FINAL(1)"), strategy="small")
    sent = rlm.run("Why?", "vega deneb").messages(1)
    assert opening(rlm.setup.load("vega deneb", None, True), Briefing("Why?", small=True)) == sent


def test_a_newer_helper_does_not_displace_an_old_log_s_variable():
    script = scripted(cell("tally = 4"), cell("FINAL(tally)"))
    run = RLM(script, strategy=Strategy(without=["tally"])).run("How many?", "vega")
    del run.metadata["strategy"]
    assert replay(run, "vega").matches


def test_trials_of_an_earlier_default_strategy_are_shown_and_then_run_again(tmp_path, monkeypatch):
    sweep = partial(Sweep, jsonl_task(RELEASED / "task.jsonl"), "rlm", scripted(cell("FINAL(2)")), out=tmp_path)
    sweep().run(progress=False)
    monkeypatch.setattr("rlm_lit.strategy.record.REVISION", 0)
    with pytest.warns(UserWarning, match="2 trials ran with an earlier default strategy"):
        assert [*sweep().results().trials.score] == [1, 1]
    sweep().run(progress=False)
    assert len(load_runs(tmp_path)) == 4
