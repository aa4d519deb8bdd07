"""What docs/library.md promises: each name exists, and has an example that runs."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import annotator
from annotator.cli import main

MANUAL = (Path(__file__).parents[1] / "docs" / "library.md").read_text("utf-8")
PUBLIC = [
    (module, name)
    for module, names in re.findall(r"^\| `(annotator[.\w]*)` \| (.*) \|$", MANUAL, re.M)
    for name in re.findall(r"`(\w+)", names)
    if name not in ("METHODS", "__version__")
]


@pytest.mark.parametrize(("module", "name"), PUBLIC)
def test_a_public_name_has_an_example_that_runs(module, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(import_module(module), name)
    names = dict(vars(inspect.getmodule(public)))
    example = doctest.DocTestParser().get_doctest(public.__doc__, names, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_the_command_prints_the_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"annotator {annotator.__version__}\n"
