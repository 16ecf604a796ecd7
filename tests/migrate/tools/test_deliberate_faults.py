"""With a fault put into the rules, the oracle rejects a program that it otherwise accepts."""

import importlib
from pathlib import Path

import pytest
from migrate import oracle

PROGRAMS = Path(__file__).parent / "programs"


def wrong_content(real):
    def rewrite(plan):
        real(plan)
        for entry in plan.facts.entries(plan.flow.results, "content"):
            plan.draft.replace(entry.value, "'WRONG'")

    return rewrite


def wrong_id(real):
    return lambda plan, addition, call_id, turn: real(plan, addition, "'call_wrong'", turn)


def no_renames(real):
    def rewrite(plan):
        plan.uses.renames = {n: w for n, w in plan.uses.renames.items() if w != "tool_calls"}
        real(plan)

    return rewrite


def nothing(real):
    return lambda *args: []


@pytest.mark.parametrize(
    ("target", "fault", "program", "complaint"),
    [
        ("rules.own_messages.rewrite", wrong_content, "turns/as_received", "a turn should be"),
        ("rules.pairs.complete_result", wrong_id, "turns/as_received", "answers no preceding"),
        (
            "rules.pairs.withhold_turn",
            nothing,
            "turns/unanswered_on_an_error",
            "must each be followed",
        ),
        ("rules.rewrite", no_renames, "words/finish_reason_in_a_table", "should be"),
        (
            "rules.definitions._write_parallel_flag",
            nothing,
            "turns/as_received",
            "request 1 should be",
        ),
    ],
    ids=["content", "call id", "turn not withheld", "finish reason", "parallel calls"],
)
def test_a_fault_is_caught(project, monkeypatch, target, fault, program, complaint):
    def differences():
        project.write(files)
        assert project.migrate().status == 0
        return "\n".join(oracle.differences(before, oracle.observe(project.root)))

    files = {"app.py": (PROGRAMS / f"{program}.before.py").read_bytes()}
    project.write(files)
    before = oracle.observe(project.root)
    assert differences() == ""  # this also has the command load the engine

    path, _, name = target.rpartition(".")
    module = importlib.import_module(f"toolschema._codemods.migrations.tools.{path}")
    monkeypatch.setattr(module, name, fault(getattr(module, name)))
    assert complaint in differences()
