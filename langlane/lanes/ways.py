"""A way is how a policy labels one language: its lane, with that lane's models."""

from collections import defaultdict
from functools import lru_cache

from langlane.lanes.definition import ModelSpec
from langlane.lanes.table import LANES, QUEUES
from langlane.messages import Lane, Queue
from langlane.policies.models import EncoderSpec
from langlane.policies.policy import Evidence, Policy, content_hash


def first_queue(policy: Policy, language: str, lane: Lane | None = None) -> Queue:
    return LANES[lane or policy.lane_for(language)].path(language)[0].name


@lru_cache(maxsize=4096)
def way_id(policy: Policy, language: str, lane: Lane | None = None) -> str:
    """A hash of all that decides the label of a message in `language` on `lane`."""
    lane = lane or policy.lane_for(language)
    # Any lane may end with the direct encoder, by fallback.
    shared = [*policy.labels, policy.preparation, policy.detection, policy.direct_encoder]
    parts = [*shared, *LANES[lane].models(policy, language)]
    return content_hash([language, lane, *(part and part.model_dump() for part in parts)])


def used_queues(policy: Policy) -> set[Queue]:
    paths = (LANES[lane].path(language) for language, lane in policy.lanes.items())
    return {Queue.ROUTE, Queue.DIRECT, *(queue.name for path in paths for queue in path)}


def encoders(policy: Policy) -> dict[EncoderSpec, Queue]:
    """Each with the first queue that runs it. One that loads on demand counts where it serves."""
    found: dict[EncoderSpec, Queue] = {}
    used = used_queues(policy)
    for queue in QUEUES.values():
        if queue.encoder is not None and (queue.name in used or not queue.loads_on_demand):
            found.setdefault(queue.encoder(policy), queue.name)
    return found


def served_models(policy: Policy) -> dict[ModelSpec, list[str]]:
    """Those besides the direct encoder, each with the languages that need it."""
    languages = defaultdict(list)
    for language, lane in sorted(policy.lanes.items()):
        for spec in filter(None, LANES[lane].models(policy, language)):
            languages[spec].append(language)
    return dict(languages)


def adopting(policy: Policy, winner: Policy, evidence: Evidence) -> Policy:
    """`policy`, with one language on the lane that won, as `winner` runs that lane."""
    language, lane = evidence.language, evidence.lane
    changes = {
        "name": "proposed",
        "lanes": policy.lanes | {language: lane},
        "evidence": (*(each for each in policy.evidence if each.language != language), evidence),
    }
    return policy.model_copy(update=changes | LANES[lane].adopted(policy, winner, language))
