"""Tags each job's language, pins it to a policy and picks its lane."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from langlane.evidence.auditing import Auditor
from langlane.lanes.ways import first_queue
from langlane.languages import UNDETERMINED
from langlane.messages import Queue
from langlane.policies.policy import Policy
from langlane.router.detection import detect_languages
from langlane.storage.messages.copies import REPLAY_RUN
from langlane.storage.policies.store import PolicyStore
from langlane.storage.queue.batches import Route
from langlane.storage.queue.claims import Job, Move, Outcome
from langlane.text.links import has_words
from langlane.text.preparation import prepare

# The lines around a request are mostly in its language, and a short request alone may mislead.
_SURE_ENOUGH_TO_MOVE = 0.4


def route(
    jobs: Sequence[Job], policies: PolicyStore, auditor: Auditor, cache_dir: Path
) -> dict[int, Outcome]:
    groups: dict[tuple[str | None, str], list[Job]] = defaultdict(list)
    for job in jobs:
        groups[job.route.policy_id, job.batch.task].append(job)
    moves: dict[int, Move] = {}
    for (pinned, task), group in groups.items():
        # The active policy is read for each batch, so that an activation needs no restart.
        serving = None if pinned else policies.serving(task)
        policy = serving.policy if serving else policies.get(str(pinned))
        languages = languages_of([(j.text, j.given_language) for j in group], policy, cache_dir)
        ways = {code: _way(policy, code) for code in set(languages)}
        moves |= {job.id: ways[code] for job, code in zip(group, languages, strict=True)}
        if serving is not None:
            for job_id, audit in auditor.sample(serving, group, languages).items():
                moves[job_id] = moves[job_id]._replace(audit=audit)
    return dict(moves)


def rerouted(
    requests: Sequence[tuple[Job, str]], policy: Policy, cache_dir: Path
) -> dict[int, Move]:
    """The jobs whose request is in another language than the lines around it, which a router has
    no encoder to tell apart. A job moves only at its first stop, so none loops."""
    open_to_change = [
        (job, text)
        for job, text in requests
        if job.given_language is None
        and [visit.queue for visit in job.batch.path] == [Queue.ROUTE]
        and not job.batch.run.startswith(REPLAY_RUN)
    ]
    confidence = max(policy.detection.min_confidence, _SURE_ENOUGH_TO_MOVE)
    detection = policy.detection.model_copy(update={"min_confidence": confidence})
    found = detect_languages([text for _, text in open_to_change], detection, cache_dir)
    return {
        job.id: _way(policy, code)
        for (job, _), code in zip(open_to_change, found, strict=True)
        if code not in (job.route.language, UNDETERMINED)
    }


def _way(policy: Policy, language: str) -> Move:
    return Move(
        first_queue(policy, language),
        Route(policy_id=policy.id, language=language, lane=policy.lane_for(language)),
    )


def languages_of(
    messages: Sequence[tuple[str, str | None]], policy: Policy, cache_dir: Path | None
) -> list[str]:
    """For each text, with the language that its caller gave. A text without words has none."""
    texts = [prepare(text, policy.preparation) for text, _ in messages]
    known = [
        UNDETERMINED if policy.preparation.enabled and not has_words(text) else given
        for text, (_, given) in zip(texts, messages, strict=True)
    ]
    untagged = [text for text, code in zip(texts, known, strict=True) if code is None]
    detected = iter(detect_languages(untagged, policy.detection, cache_dir))
    return [code or next(detected) for code in known]
