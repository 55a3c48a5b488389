import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import random_array

from langlane.errors import InputError, ModelUnavailableError
from langlane.inference.learned import hinge
from langlane.inference.learned.examples import Examples
from langlane.inference.learned.model import LearnedModel
from langlane.inference.learned.ngrams import MAX_CHARACTERS, Ngrams
from langlane.inference.learned.thresholds import precision_curve
from langlane.inference.learned.training import train

LABELS = ["billing", "delivery", "login", "refund"]
LABEL_VECTORS = np.eye(len(LABELS), 16, dtype=np.float32)
WORDS = {
    "en": ["invoice", "parcel", "password", "money"],
    "ru": ["счёт", "посылка", "пароль", "деньги"],
}


def made_up(rows, seed=0, multi_label=False, labels=4):
    """Most texts name their labels, and every vector points roughly at them."""
    random = np.random.default_rng(seed)
    targets = np.eye(len(LABELS), dtype=bool)[random.integers(labels, size=rows)]
    if multi_label:
        targets = random.random(targets.shape) < 0.3
    languages = [("en", "ru")[row % 2] for row in range(rows)]
    texts = [
        " ".join(
            [
                *np.array(WORDS[language])[target & (random.random() < 0.7)],
                str(random.integers(10**6)),
            ]
        )
        for language, target in zip(languages, targets, strict=True)
    ]
    vectors = targets @ LABEL_VECTORS + random.normal(scale=0.35, size=(rows, 16))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Examples(texts, languages, targets, list(map(str, range(rows))), vectors.astype("f"))


def predict(model, examples, **options):
    return model.predict(
        examples.texts, examples.languages, examples.vectors.__getitem__, **options
    )


def right(predicted, examples):
    return predicted.argmax(axis=1) == examples.targets.argmax(axis=1)


@pytest.fixture(scope="module")
def model():
    return train(made_up(1200), LABELS, LABEL_VECTORS)


@pytest.fixture(scope="module")
def unseen():
    return made_up(1000, seed=1)


def test_probabilities_match_the_accuracy_on_new_rows(model, unseen):
    predicted = predict(model, unseen)

    assert predicted.dtype == np.float32
    assert predicted.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert right(predicted, unseen).mean() > 0.95
    assert predicted.max(axis=1).mean() == pytest.approx(right(predicted, unseen).mean(), abs=0.04)


def test_cascade_encodes_only_the_rows_that_the_words_leave_open(model, unseen):
    asked = []
    model.predict(
        unseen.texts, unseen.languages, lambda rows: asked.extend(rows) or unseen.vectors[rows]
    )

    assert 200 < len(asked) < 500
    assert model.predict(["parcel 1"], ["en"], pytest.fail).argmax() == 1
    assert model.predict([], [], pytest.fail).shape == (0, 4)


def test_an_answer_does_not_depend_on_its_batch(model, unseen):
    alone = [predict(model, unseen.take([row]))[0] for row in range(40)]

    assert np.array_equal(alone, predict(model, unseen)[:40])


def test_a_language_without_labels_is_served_by_the_shared_head(model, unseen):
    assert right(predict(model, replace(unseen, languages=["sw"] * 1000)), unseen).mean() > 0.85


@pytest.mark.parametrize("text", ["", " \n", "\ud800\0", "quokka " * 100_000], ids=range(4))
def test_text_about_nothing_gets_a_low_probability(model, text):
    aside = np.eye(1, 16, 15, dtype=np.float32)

    assert model.predict([text], ["en"], lambda _: aside).max() < 0.7


def test_only_the_start_of_a_long_text_is_read():
    start = "a" * MAX_CHARACTERS

    assert np.array_equal(Ngrams.of([start + " more"]).hashes, Ngrams.of([start]).hashes)


def test_bytes_are_repeatable_and_answer_alike(model, unseen):
    data = model.to_bytes()
    loaded = LearnedModel.from_bytes(data)

    assert train(made_up(1200), LABELS, LABEL_VECTORS).to_bytes() == data == loaded.to_bytes()
    assert np.array_equal(predict(loaded, unseen), predict(model, unseen))
    assert b"parcel" not in data
    with pytest.raises(ModelUnavailableError, match="damaged"):
        LearnedModel.from_bytes(data[:-9])


def test_precision_target_holds_on_new_rows(model, unseen):
    predicted = predict(model, unseen)
    kept = model.confidence(predicted) >= model.review_threshold(0.99)

    assert kept.mean() > 0.5
    assert right(predicted, unseen)[kept].mean() >= 0.985
    assert model.review_threshold(1.0) > 1


def test_versions_of_a_sentence_are_no_extra_evidence():
    confidences, hits = np.ones(100, np.float32), np.arange(100) > 4
    once = precision_curve(confidences, hits, np.arange(100))
    copied = precision_curve(*(np.tile(part, 9) for part in (confidences, hits, np.arange(100))))

    assert copied == pytest.approx(once)


def test_folds_never_split_a_group():
    folds = replace(made_up(90), groups=[str(row // 3) for row in range(90)]).folds(5)

    assert (folds.reshape(30, 3) == folds[::3, None]).all()
    assert set(folds) == set(range(5))


@pytest.mark.parametrize("calibrate", [True, False])
@pytest.mark.parametrize("rows", [1, 10])
def test_few_rows_and_labels_without_any_are_enough(rows, calibrate, unseen):
    model = train(made_up(rows, labels=3), LABELS, LABEL_VECTORS, calibrate=calibrate)
    hits = right(predict(LearnedModel.from_bytes(model.to_bytes()), unseen), unseen)

    assert hits.mean() > 0.8
    assert hits[unseen.targets[:, 3]].mean() > 0.5
    assert model.review_threshold(0.95) > 1


@pytest.mark.parametrize(("examples", "is_left"), [(0, True), (1, False)])
def test_a_label_that_attracts_others_rows_is_overruled_once_it_has_an_example(examples, is_left):
    rows = made_up(300)
    is_refund = rows.targets[:, 3]
    rows = rows.take([*np.flatnonzero(~is_refund), *np.flatnonzero(is_refund)[:examples]])
    attractive = np.vstack([LABEL_VECTORS[:3], LABEL_VECTORS[:3].sum(axis=0)])
    model = LearnedModel.from_bytes(train(rows, LABELS, attractive).to_bytes())

    left = model.left_to_zero_shot(np.array([[0.9, 0.03, 0.02, 0.05]] * 2, "f"), ["en", "sw"])

    assert left.tolist() == [[False, False, False, is_left], [False, False, False, True]]


def test_no_rows_are_refused():
    with pytest.raises(InputError):
        train(made_up(5).take([]), LABELS, LABEL_VECTORS)


@pytest.mark.parametrize("calibrate", [True, False])
def test_multi_label_rows_get_their_whole_set(calibrate):
    examples, unseen = made_up(800, multi_label=True), made_up(500, seed=1, multi_label=True)
    model = train(examples, LABELS, LABEL_VECTORS, multi_label=True, calibrate=calibrate)
    predicted = predict(model, unseen)
    hits = ((predicted >= model.label_thresholds) == unseen.targets).all(axis=1)

    assert hits.mean() > 0.75
    if calibrate:
        # These labels fail together, so the product of their probabilities errs low.
        assert 0 < hits.mean() - model.confidence(predicted).mean() < 0.1


def test_both_solvers_reach_the_same_head(monkeypatch):
    features = random_array((300, 400), density=0.02, format="csr", dtype=np.float32, rng=0)
    targets, costs = made_up(300).targets, np.linspace(0.5, 2, 300, dtype=np.float32)
    dense = hinge.fit_dense(features.toarray(), targets, costs)
    assert hinge.fit_sparse(features, targets, costs) == pytest.approx(dense, abs=0.08)

    monkeypatch.setattr(hinge, "SPARSE_TOLERANCE", 0.001)
    assert hinge.fit_sparse(features, targets, costs) == pytest.approx(dense, abs=0.01)


@pytest.mark.filterwarnings("error")
def test_near_copies_with_clashing_labels_train_without_a_warning():
    examples = made_up(600)
    vectors = LABEL_VECTORS[0] + examples.vectors * np.float32(1e-30)
    copies = replace(examples, texts=["help"] * 600, vectors=vectors)

    assert predict(train(copies, LABELS, LABEL_VECTORS), copies).max() < 0.5


def test_vectors_that_are_not_finite_are_refused():
    examples = made_up(20)
    examples.vectors[3, 0] = np.nan

    with pytest.raises(FloatingPointError):
        train(examples, LABELS, LABEL_VECTORS)


def test_prediction_imports_no_heavy_library():
    code = (
        "import sys, langlane.inference.learned.lane, langlane.learning.teaching; "
        "assert not {'torch', 'sklearn', 'scipy.optimize'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
