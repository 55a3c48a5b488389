"""A new model gets a live trial only once a language's labels have doubled, since each trial
spends some of the error budget."""

from collections import Counter

from sqlalchemy import Connection

from langlane.evidence.opening import open_trial
from langlane.lanes.ways import way_id
from langlane.languages import UNDETERMINED
from langlane.messages import Lane
from langlane.policies.policy import Policy
from langlane.settings import Settings
from langlane.storage.evidence import trials
from langlane.storage.evidence.trials import Challenger
from langlane.storage.policies.store import Serving

MIN_LABELS = 30


def doubled_languages(connection: Connection, serving: Serving, labels: Counter[str]) -> list[str]:
    tried = trials.training_labels(connection, serving.task, serving.policy)
    return [
        language
        for language, count in labels.most_common()
        if language != UNDETERMINED and count >= max(MIN_LABELS, 2 * tried.get(language, 0))
    ]


def try_where_doubled(
    connection: Connection,
    settings: Settings,
    serving: Serving,
    trained: Policy,
    labels: Counter[str],
) -> list[str]:
    """Needs `hold_evidence`. Returns the languages whose trials it opened."""
    languages = [
        language
        for language in doubled_languages(connection, serving, labels)
        if way_id(trained, language, Lane.LEARNED) != way_id(serving.policy, language)
    ]
    for language in languages:
        challenger = Challenger(Lane.LEARNED, trained, training_labels=labels[language])
        open_trial(connection, settings, serving, language, challenger)
    return languages
