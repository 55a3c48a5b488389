"""What `replay` and `discover` report. `--json` prints these models as they are."""

from pydantic import BaseModel

from langlane.messages import Lane
from langlane.statistics.standing import Standing


class Scores(BaseModel):
    """One policy on one group of rows. Changes are against the direct lane on the same rows."""

    n: int
    macro_f1: float
    accuracy: float
    delta_macro_f1: float
    delta_accuracy: float
    fixed: int
    regressed: int
    # McNemar's exact test, two-sided.
    mcnemar_p: float
    translated_share: float
    # Translations that were empty or looping. These rows got the direct label, as they would live.
    untrusted: int
    # The share that is marked `needs_review`, and the accuracy of the rest if there are any.
    flagged_share: float
    unflagged_accuracy: float | None
    # Computing time for a message whose translation is not cached yet.
    mean_latency_s: float
    # The same once it is cached.
    cached_latency_s: float
    # The same when each translation is used N times, by N.
    effective_latency_s: dict[int, float]
    # Time spent waiting in queues. A replay enqueues everything at once, so this is its backlog.
    queue_wait_s: float
    # Over repeated runs. None after a single one.
    macro_f1_sd: float | None = None
    accuracy_sd: float | None = None
    mean_latency_sd_s: float | None = None


class Calibration(BaseModel):
    """How well the learned lane's scores match its accuracy, pooled over languages."""

    rows: int
    # Expected calibration error, in 10 equal bins.
    error: float
    # The share that is not marked `needs_review`, and how much of that is right.
    coverage: float
    precision: float | None
    # 95%, bootstrapped by id.
    precision_interval: tuple[float, float] | None = None


class PolicyScores(BaseModel):
    policy: str
    lanes: dict[str, Lane]
    overall: Scores
    # A tier with no rows is left out.
    tiers: dict[str, Scores]
    regrouped_tiers: dict[str, Scores]
    languages: dict[str, Scores]
    # False where translations were imported: their cost is unknown, and is in no latency.
    translation_timed: bool
    # How many labels its learned lane was trained on. With none, it is zero-shot.
    training_labels: int = 0
    calibration: Calibration | None = None


class Setup(BaseModel):
    dataset: str
    credit: str | None
    label_count: int
    deployment: str
    encoder_runtime: str
    # The translator of each language that some policy translated.
    translators: dict[str, str]
    tiers: dict[str, list[str]]
    regrouped_tiers: dict[str, list[str]]
    repeats: int
    # Bad rows of a user's file, each with its number and cause.
    rejected: list[str]
    # What else a reader should know before trusting the figures.
    notes: list[str] = []


class ReplayReport(BaseModel):
    setup: Setup
    policies: dict[str, PolicyScores]


class Crossing(BaseModel):
    """Where the evidence first reached the threshold."""

    rows: int
    fixes: int
    regressions: int


class DiscoveryTrial(BaseModel):
    """One challenger against the direct lane, on one language's discovery rows."""

    language: str
    challenger: Lane
    rows: int
    fixes: int
    regressions: int
    final_log_e: float
    crossing: Crossing | None
    # ln E after each row on which just one lane was right, as (rows so far, ln E). Long paths are
    # thinned to a few hundred points, which include the crossing.
    path: list[tuple[int, float]]
    # In how many of the other orderings it crosses, and the median row at which it does.
    orderings_crossed: int
    median_crossing_rows: float | None
    crosses_per_language_threshold: bool
    # The exact one-sided paired test on all rows, and whether it passes at 1 / threshold.
    paired_test_p: float
    paired_test_passes: bool


class Gain(BaseModel):
    """Held-out accuracy over the direct lane, with its 95% paired bootstrap interval."""

    accuracy: float
    low: float
    high: float


class PowerCurve(BaseModel):
    """The exact chance of crossing `threshold` within `pairs` discordant pairs."""

    threshold: float
    pairs: int
    # By the chance that such a pair is a fix. At 0.5 it is the null crossing rate.
    crossing_probability: dict[float, float]


class DiscoveryReport(BaseModel):
    setup: Setup
    seed: int
    alpha: float
    threshold: float
    per_language_threshold: float
    # How many labelled rows discovery used.
    discovery_labels: int
    # Test rows whose text, in any case or spacing, is also a discovery row of their language.
    repeated_across_splits: int = 0
    policy: str
    lanes: dict[str, Lane]
    trials: list[DiscoveryTrial]
    orderings: int
    # How many of the other orderings select exactly the same lanes.
    orderings_agreeing: int
    test: PolicyScores
    direct: PolicyScores
    # Other routers on the same test rows, by name.
    comparisons: dict[str, PolicyScores]
    bootstrap_samples: int
    gain: Gain
    gain_by_language: dict[str, Gain]
    power: list[PowerCurve]


class HeldOut(BaseModel):
    """A model that was trained on the other rows, and not the final one, on rows kept aside."""

    trained_on: int
    rows: int
    accuracy: float
    macro_f1: float
    serving_accuracy: float
    serving_macro_f1: float
    calibration: Calibration


class LearningReport(BaseModel):
    labels: int
    # The labels that no row has, which the zero-shot rule still gives.
    untaught_labels: list[str]
    model: str | None
    # On rows that were predicted before they were learned.
    trials: list[Standing]
    # Languages whose new model is now tried on live messages.
    live_trials: list[str]
    held_out: HeldOut | None
    rejected: list[str]
