"""Live messages whose two lanes' labels are known beforehand. The true label is always `login`."""

import itertools
import random

TRUTH = "login"
_WORDS = {"f": "bug login", "r": "login bug", "t": "login login", "w": "bug billing"}
_numbers = itertools.count()


def messages(outcomes, language="te"):
    """For each letter, one on which translation is a fix, a regression, a tie, or wrong as well."""
    numbered = zip(outcomes, _numbers, strict=False)
    return [{"id": f"m{n}", "text": f"{_WORDS[o]} {n}", "language": language} for o, n in numbered]


def random_outcomes(count, fixes, regressions, seed=0):
    weights = (fixes, regressions, 1 - fixes - regressions)
    return "".join(random.Random(seed).choices("frt", weights, k=count))


def send(client, outcomes, language="te", *, complete=True):
    ids = client.enqueue(messages(outcomes, language)).ids
    if complete:
        client.feedback(dict.fromkeys(ids, TRUTH), complete=True)
    # Workers serve every task, whichever their own settings name.
    client.for_task("default").work(drain=True)
    return ids
