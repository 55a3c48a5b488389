"""What `replay` and `discover` have in common: the data, the models and the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from langlane.client import Client
from langlane.datasets import DatasetRequest, open_dataset
from langlane.datasets.dataset import Split
from langlane.errors import InputError
from langlane.languages import parse_language
from langlane.policies.models import UNPREPARED
from langlane.policies.policy import Policy
from langlane.progress import ProgressDisplay
from langlane.replay.engine import Engine, TaggedExample


@dataclass(frozen=True)
class StudyRequest:
    data: DatasetRequest
    without: Sequence[str] = ()
    exact: bool = False
    translators: Sequence[str] = ()
    translations: Path | None = None
    # Those that will be replayed, for their labels.
    policies: Sequence[str] = ()


class Study:
    def __init__(
        self, client: Client, request: StudyRequest, display: ProgressDisplay | None = None
    ) -> None:
        active = client.active_policy()
        known = next(
            filter(None, map(client.own_labels, request.policies)), active.labels if active else ()
        )
        data = replace(request.data, known_labels=known, without=tuple(request.without))
        self.dataset = open_dataset(data, client.settings.cache)
        self.engine = Engine(client, display)
        self._client = client
        self._request = request
        self._wanted = {parse_language(spelling) or "und" for spelling in request.data.languages}
        self._unwanted = {parse_language(spelling) or "und" for spelling in request.without}

    def policy(self, name: str) -> Policy:
        """A preset or a file takes the dataset's labels. A stored policy must know their names."""
        request = self._request
        keeps_labels = self._client.own_labels(name) and request.data.labels is None
        policy = self._client.build_policy(
            None if keeps_labels else self.dataset.labels,
            name,
            exact=request.exact,
            translators=request.translators,
            translations=request.translations,
        )
        known = {label.name for label in policy.labels}
        if unknown := [label.name for label in self.dataset.labels if label.name not in known]:
            raise InputError(
                f"The policy {name} does not have these labels of {self.dataset.name}: "
                f"{', '.join(unknown[:10])}."
            )
        if self.dataset.is_benchmark:
            # The papers' models read each row as it is.
            return policy.model_copy(update={"preparation": UNPREPARED})
        return policy

    def cases(self, splits: Sequence[Split], policy: Policy) -> list[TaggedExample]:
        examples = [example for split in splits for example in self.dataset.read(split)]
        cases = [
            case
            for case in self.engine.cases(examples, policy)
            if case.language not in self._unwanted
            and (not self._wanted or case.language in self._wanted)
        ]
        if not cases:
            raise InputError(
                f"{self.dataset.name} has no {splits[-1]} rows in the chosen languages."
            )
        return cases
