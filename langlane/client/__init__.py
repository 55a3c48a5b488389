"""The Python client, and the records that it takes and returns.

The command line and the web layer reach the rest of the program only through this package.
"""

from langlane.admission.submission import Fate, Receipt
from langlane.client.client import Client
from langlane.evidence.labels import CANNOT_TELL
from langlane.storage.api_keys import SIGN_IN_S, Key, Right, digest_of
from langlane.storage.delivery.webhooks import WebhookState
from langlane.storage.evidence.proposals import Proposal, State
from langlane.storage.evidence.review import ReviewItem
from langlane.storage.messages.search import Search
from langlane.storage.metrics.status import DeploymentStatus
from langlane.storage.queue.batches import Visit

__all__ = [
    "CANNOT_TELL",
    "SIGN_IN_S",
    "Client",
    "DeploymentStatus",
    "Fate",
    "Key",
    "Proposal",
    "Receipt",
    "ReviewItem",
    "Right",
    "Search",
    "State",
    "Visit",
    "WebhookState",
    "digest_of",
]
