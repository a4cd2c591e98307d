"""Nothing public is missing from the manual."""

import ast
import inspect
import re
from functools import cached_property

import pytest

import agentlab
import agentlab.graph
import agentlab.ops
import agentlab.report
from agentlab.cli.verbs import VERBS
from agentlab.config.settings import RunSettings
from manual import DOCS
from support import ROOT

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (agentlab, agentlab.graph, agentlab.report)
    for name in module.__all__
} | {
    f"agentlab.ops.{name}": function
    for name, function in inspect.getmembers(agentlab.ops, inspect.isfunction)
    if function.__module__ == "agentlab.ops"
}
DEFINED = {
    name: each
    for name, each in PUBLIC.items()
    if (inspect.isclass(each) or inspect.isfunction(each)) and each.__module__.startswith("agentlab")
}


def undocumented(name, thing):
    # From the source, because a dataclass or a named tuple makes up a docstring of its own.
    if not ast.get_docstring(ast.parse(inspect.getsource(thing)).body[0]):
        yield name
    # A protocol's docstring names the class whose methods it shares.
    if inspect.isclass(thing) and not getattr(thing, "_is_protocol", False):
        for base in (base for base in thing.__mro__ if base.__module__.startswith("agentlab")):
            for key, member in vars(base).items():
                is_method = inspect.isfunction(member) or isinstance(member, property | cached_property | classmethod)
                if is_method and not key.startswith(("_", "model_")) and not inspect.getdoc(getattr(thing, key)):
                    yield f"{name}.{key}"


def test_every_public_class_function_and_method_has_a_docstring():
    assert [missing for entry in DEFINED.items() for missing in undocumented(*entry)] == []


def test_every_public_name_is_in_the_reference():
    page = (DOCS / "reference.md").read_text("utf-8")
    generated = set(re.findall(r"^::: (\S+)", page, re.M))
    in_a_whole_module = {name for name in DEFINED if name.rpartition(".")[0] in generated}
    described = set(re.findall(r"`(agentlab\.[\w.]+)`", page))
    assert PUBLIC.keys() - generated - in_a_whole_module - described == set()


@pytest.mark.parametrize("verb", VERBS)
def test_the_help_lists_every_verb(verb):
    assert f"\n  agentlab {verb} " in (ROOT / "conf/hydra/help/agentlab.yaml").read_text("utf-8")


def test_every_top_level_key_is_described():
    described = re.findall(r"^\| `(\w+)", (DOCS / "configuration.md").read_text("utf-8"), re.M)
    assert RunSettings.model_fields.keys() <= set(described)


def test_the_readme_leads_to_every_page_and_to_nothing_else():
    linked = set(re.findall(r"\]\(docs/([^)#]+)", (ROOT / "README.md").read_text("utf-8")))
    assert {page.name for page in DOCS.glob("*.md")} - {"index.md"} <= linked
    assert [name for name in linked if not (DOCS / name).exists()] == []


def test_the_readme_gives_the_test_command_that_ci_runs():
    install, _, test = re.search(r"(.*\[dev\].*)( && )(\S*pytest)", (ROOT / "README.md").read_text("utf-8")).groups()
    script = (ROOT / ".ci/run").read_text("utf-8").replace("-qe", "-e").splitlines()
    assert {install, test} <= set(script)
