import pytest

from langlane.messages import Lane
from langlane.storage.evidence import trials
from tests.learned.invented import invented
from tests.samples import LABELS


@pytest.fixture
def client(embedded):
    with embedded.client(task="news", challengers="learned") as client:
        client.init(LABELS, "R0")
        yield client


@pytest.fixture
def teach(client, embedded):
    def run(rows=None, **options):
        file = rows and embedded.write_rows("rows.jsonl", rows)
        client.learn(file, **options)

    return run


def options_of(spec):
    return spec.min_probability, spec.target_precision, spec.cascade


def take_proposal(client):
    lifecycle = client.lifecycle()
    return lifecycle.activate(lifecycle.freeze(), check=False)


def newest_on_trial(client):
    with client.deployment.database.read() as connection:
        running = trials.open_trials(connection, client.settings.task)
    trial = [each for each in running if each.challenger_lane is Lane.LEARNED][-1]
    return client.deployment.policies.get(trial.challenger_policy).learned[trial.language]


def correct(client, rows):
    client.enqueue(rows)
    client.feedback(rows)
    client.work(drain=True)


def test_the_monitor_keeps_the_options_of_a_model_that_is_not_active_yet(client, teach):
    teach(invented(30), min_probability=0.6, target_precision=0.8, cascade=False)

    correct(client, invented(40, start=30))

    assert not client.active_policy().learned
    assert newest_on_trial(client).labels == 70
    assert options_of(newest_on_trial(client)) == (0.6, 0.8, False)


def test_the_monitor_takes_the_last_options_where_languages_have_models_of_two_ages(client, teach):
    teach(invented(100), min_probability=0.3)
    take_proposal(client)
    teach(invented(100, start=100, language="yo"), min_probability=0.6)
    served = take_proposal(client).learned
    assert [served[code].min_probability for code in ("sw", "yo")] == [0.3, 0.6]

    correct(client, invented(110, start=200, language="yo"))

    assert (newest_on_trial(client).labels, newest_on_trial(client).min_probability) == (310, 0.6)


def test_learn_changes_only_the_options_that_it_is_given(client, teach):
    teach(invented(100), min_probability=0.6, cascade=False)
    take_proposal(client)

    teach(target_precision=0.8, refit=True)
    assert options_of(take_proposal(client).learned["sw"]) == (0.6, 0.8, False)

    # The third of these gives the very policy of the first again.
    teach(target_precision=0.9)
    teach(target_precision=0.7)
    teach(target_precision=0.9)
    teach(invented(5, start=100), refit=True)
    assert options_of(take_proposal(client).learned["sw"]) == (0.6, 0.9, False)


def test_the_command_keeps_its_options_until_they_are_turned_off(client, teach, embedded):
    teach(invented(100), min_probability=0.6, target_precision=0.8, cascade=False)
    take_proposal(client)
    refit = ("learn", "--refit", "--task", "news")

    embedded.run(*refit, embedded.write_rows("more.jsonl", invented(5, start=100)))
    assert options_of(take_proposal(client).learned["sw"]) == (0.6, 0.8, False)

    embedded.run(*refit, "--min-probability", 0, "--target-precision", 0, "--cascade")
    assert options_of(take_proposal(client).learned["sw"]) == (None, None, True)
