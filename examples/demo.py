"""Labels the example tickets through the queues, then again with two languages translated."""

import sys
import tempfile
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from langlane import Client

HERE = Path(__file__).parent
LABELS = HERE / "support-labels.toml"


def show(results):
    table = Table("language", "lane", "label", "expected", "review", "text", box=box.SIMPLE_HEAD)
    for result in results:
        lane = f"{result.lane} (fallback)" if result.fallback else result.lane
        review = "yes" if result.needs_review else ""
        text = result.input["text"] + (f"\n-> {result.translation}" if result.translation else "")
        table.add_row(result.language, lane, result.label, result.input["label"], review, text)
    Console(markup=False, highlight=False, width=None if sys.stdout.isatty() else 150).print(table)

    right = sum(result.label == result.input["label"] for result in results)
    languages = {result.language for result in results}
    print(f"{len(results)} tickets in {len(languages)} languages. {right} got the expected label.")


with tempfile.TemporaryDirectory() as home, Client(home=home) as client:
    labelled = client.classify(HERE / "tickets.csv", labels=LABELS)
    show(labelled)

    print("\nGerman and French again, on the translate lane:", flush=True)
    tickets = [result.input for result in labelled if result.language in ("de", "fr")]
    again = client.classify(tickets, labels=LABELS, policy=HERE / "demo-policy.toml")
    if any(result.translation for result in again):
        show(again)
    else:
        print("Not shown, since OPUS-MT could not be downloaded here.")
