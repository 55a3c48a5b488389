"""Which lanes are tried against the serving one, and which models they need."""

from functools import lru_cache

from langlane.inference.presence import Downloadable
from langlane.lanes.table import LANES, QUEUES
from langlane.lanes.ways import way_id
from langlane.messages import Lane, Queue
from langlane.policies.encoder_languages import lacks
from langlane.policies.models import TranslatorRuntime
from langlane.policies.policy import Policy, content_hash
from langlane.statistics.sampling import AuditPlan
from langlane.storage.evidence.trials import Challenger
from langlane.storage.policies.store import Serving


def challengers(serving: Serving, plan: AuditPlan, language: str) -> dict[str, Challenger]:
    """By way: the lanes of the plan, the direct one, and the one that the last switch replaced."""
    policy, replaced = serving.policy, serving.replaced
    # Where the direct encoder knows the language, wide is no better, and is a large download.
    tries_wide = plan.names_challengers or lacks(policy.direct_encoder, language)
    lanes = (lane for lane in plan.challengers if tries_wide or lane is not Lane.WIDE)
    wanted = [Challenger(lane, policy) for lane in (Lane.DIRECT, *lanes)]
    if replaced is not None and policy.can_adopt(replaced):
        wanted.append(Challenger(replaced.lane_for(language), replaced))
    by_way = {
        way_id(its_policy, language, lane): Challenger(lane, its_policy)
        for lane, its_policy, _ in reversed(wanted)
        if LANES[lane].can_run(its_policy, language)
    }
    by_way.pop(way_id(policy, language), None)
    return by_way


def download_for(policy: Policy, queue: Queue, language: str) -> Downloadable | None:
    """The model that the queue's worker must have to run a message. Imports need none."""
    if (encoder_of := QUEUES[queue].encoder) is not None:
        return encoder_of(policy)
    translator = policy.translators.get(language) if queue is Queue.TRANSLATE else None
    if translator is None or translator.runtime is TranslatorRuntime.IMPORTED:
        return None
    return translator


@lru_cache(maxsize=1024)
def model_key(spec: Downloadable) -> str:
    """Its name in the workers' reports."""
    return content_hash(spec.model_dump(mode="json"))
