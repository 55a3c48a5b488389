"""What is printed for one task, or made by it, does not land in another."""

import re
import shlex

import pytest
from typer.main import get_command

from langlane.cli.main import app
from langlane.errors import ConfigError
from tests import stand_ins
from tests.evidence.traffic import send
from tests.learned.invented import invented
from tests.samples import LABELS


@pytest.fixture
def tasks(embedded, monkeypatch):
    """Clients of `default` and `news`, which serve the same policy."""
    stand_ins.install(monkeypatch.setattr)
    embedded.write_rows("rows.jsonl", invented(150))
    with embedded.client(audit_rate=1) as default, embedded.client(task="news") as news:
        default.init(LABELS, "R0")
        news.init(LABELS, "R0")
        yield default, news


def printed_commands(text):
    return [shlex.split(words) for words in re.findall(r"\blanglane ([^,`\n]+)", text)]


def test_the_steps_that_learn_prints_act_on_its_task(embedded, tasks):
    default, news = tasks

    printed = embedded.run("--task", "news", "learn", "rows.jsonl", stand_ins=True).stdout
    for words in printed_commands(printed.partition("To take it")[2]):
        embedded.run(*words, stand_ins=True)

    assert [each.active_policy().lane_for("sw") for each in (default, news)] == [
        "direct",
        "learned",
    ]
    assert {tuple(words[-2:]) for words in printed_commands(printed)} == {("--task", "news")}


def test_learn_shows_no_compute_figure_for_a_lane_that_never_ran(embedded, tasks):
    printed = embedded.run("learn", "rows.jsonl", stand_ins=True).stdout

    assert "added compute for a message is unknown" in " ".join(printed.split())
    assert not re.search(r"\d ms", printed)


@pytest.mark.parametrize(
    ("words", "env", "task"),
    [
        (["policy", "freeze", "--task", "default"], {"LANGLANE_TASK": "news"}, "default"),
        (["enqueue", "rows.jsonl"], {"LANGLANE_TASK": "unset"}, "unset"),
        (["init", "--labels", "labels.toml", "--policy", "learned.toml"], {}, "news"),
    ],
)
def test_a_command_in_an_error_names_the_task(embedded, tasks, words, env, task):
    embedded.write("langlane.toml", 'task = "news"')
    embedded.write("learned.toml", '[lanes]\nsw = "learned"')

    [suggested] = printed_commands(embedded.run(*words, env=env, expect=2).stderr)

    assert suggested[-2:] == ["--task", task]


def test_the_task_is_named_in_every_command_that_takes_one():
    from langlane.next_steps import command

    def takes_task(group, names=()):
        for name, each in group.commands.items():
            if hasattr(each, "commands"):
                yield from takes_task(each, [name])
            else:
                yield " ".join([*names, name]), any(p.name == "task" for p in each.params)

    for words, expected in takes_task(get_command(app)):
        assert command("news", words).endswith("--task news") == expected, words


def test_another_tasks_proposal_is_refused_by_id_but_may_be_built_or_imported(embedded, tasks):
    default, news = tasks
    send(default, "f" * 20)
    proposed = default.lifecycle().proposal().policy
    # This stores it under `news` too.
    assert news.classify(["login"], policy=proposed)[0].policy == proposed

    for take in (news.lifecycle().freeze, news.lifecycle().activate, news.lifecycle().install):
        with pytest.raises(ConfigError, match="a proposal of the task default, not of news"):
            take(news.build_policy(policy=proposed[:8]))

    exported = default.export_policy(default.build_policy(policy=proposed))
    assert news.init(policy=embedded.write("export.json", exported)).id == proposed
    default.lifecycle().propose(renamed := default.revise_policy(renames={"bug": "crash"}))
    news.lifecycle().rollback()
    assert news.lifecycle().freeze(news.revise_policy(renames={"bug": "crash"})) == renamed


def test_another_tasks_learned_model_is_refused_however_it_comes(embedded, tasks):
    default, news = tasks
    news.learn("rows.jsonl")
    learned = news.lifecycle().activate(news.lifecycle().freeze())
    file = embedded.write("export.json", news.export_policy(learned))
    default.classify(["login"], policy=learned.id)

    for name in (learned.id, file):
        with pytest.raises(ConfigError, match="the task news"):
            default.init(policy=name)
    with pytest.raises(ConfigError, match="learned for the task news"):
        default.lifecycle().propose(learned.model_copy(update={"name": "mine"}))

    default.learn("rows.jsonl")
    assert default.lifecycle().freeze().lane_for("sw") == "learned"


def test_a_frozen_proposal_of_learn_is_refused_after_a_relabel(embedded, tasks):
    _, news = tasks
    rows = invented(150)
    news.enqueue(rows)
    news.feedback(rows, complete=True)
    news.work(["router", "direct"], drain=True)
    news.learn()
    news.lifecycle().freeze()

    news.feedback({row["id"]: "bug" for row in rows}, complete=True)

    with pytest.raises(ConfigError, match="a label that it rested on was changed"):
        news.lifecycle().activate()


def test_a_frozen_proposal_of_learn_is_refused_once_a_mended_file_shows_no_gain(embedded, tasks):
    _, news = tasks
    news.learn("rows.jsonl")
    news.lifecycle().freeze()
    rows = invented(150)
    mended = [
        row | {"label": its.label} for row, its in zip(rows, news.classify(rows), strict=True)
    ]

    news.learn(embedded.write_rows("rows.jsonl", mended))

    with pytest.raises(ConfigError, match="judged sw again, and proved no gain"):
        news.lifecycle().activate()
