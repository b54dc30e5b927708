"""A program that was written against a release still runs."""

import json
from pkgutil import resolve_name

import pytest

from tests.released.record import flags, parameters

# Format 1 recorded this, but no manual showed it.
NEVER_DOCUMENTED = {"lmgc_hf:RSTModel.analyze"}


@pytest.fixture
def interface(release):
    return json.loads((release / "interface.json").read_text())


def positional(listed):
    return [name for name, kind, _ in listed if kind == "POSITIONAL_OR_KEYWORD"]


def test_every_name_takes_the_arguments_it_took(interface):
    assert len(interface["calls"]) > 50
    for path in interface["calls"].keys() - NEVER_DOCUMENTED:
        before = [each for each in interface["calls"][path] if not each[0].startswith("_")]
        assert resolve_name(path) is not None
        now = parameters(path) if before else []
        assert positional(now)[: len(positional(before))] == positional(before), path
        defaults = {name: default for name, _, default in now}
        for name, _, default in before:
            assert name in defaults and default in (None, defaults[name]), (path, name)
        required = {name for name, kind, default in now if default is None and not kind.startswith("VAR")}
        assert required <= {name for name, *_ in before}, path


def test_every_flag_is_still_there(interface):
    now = flags()
    for command, before in interface["flags"].items():
        assert set(before) <= set(now[command]), command


def test_stored_loading_code_finds_its_configs(interface):
    configs = (model.config_class for model in resolve_name("lmgc_hf.pipelines:MODEL_CLASSES"))
    assert interface["configs"].items() <= {config.__name__: config.model_type for config in configs}.items()
