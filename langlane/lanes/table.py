"""Every lane, and every queue."""

from langlane.lanes.definition import Capacity, LaneDefinition, QueueDefinition
from langlane.lanes.direct import DirectLane
from langlane.lanes.learned import LearnedLane
from langlane.lanes.translate import TranslateLane
from langlane.lanes.wide import WideLane
from langlane.messages import Lane, Queue

LANES: dict[Lane, LaneDefinition] = {
    Lane.DIRECT: DirectLane(),
    Lane.WIDE: WideLane(),
    Lane.TRANSLATE: TranslateLane(),
    Lane.LEARNED: LearnedLane(),
}

QUEUES = {
    Queue.ROUTE: QueueDefinition(
        name=Queue.ROUTE,
        stage="langlane.workers.stages.route:RouteStage",
        capacity=Capacity(messages=1024, characters=2_000_000),
    ),
    **{queue.name: queue for lane in LANES.values() for queue in lane.queues},
}
