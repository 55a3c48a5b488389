import pytest

from langlane.errors import InputError
from langlane.intake.labels_file import parse_labels, read_labels
from langlane.intake.policy_file import read_policy

TOML = '[labels]\nbilling = "a wrong invoice"\n"Rückgabe" = "a return"\n'


def texts(labels):
    return [(label.name, label.text) for label in labels]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.toml", TOML.encode()),
        ("labels.toml", TOML.replace("\n", "\r\n").encode("utf-8-sig")),
        ("labels.toml", TOML.replace("labels", "Labels").encode("utf-16")),
        ("labels.toml.txt", TOML.encode()),
    ],
)
def test_toml_gives_names_and_descriptions_in_order(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    expected = [("billing", "a wrong invoice"), ("Rückgabe", "a return")]
    assert texts(read_labels(tmp_path / name)) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.csv", "name,description\nbilling,a wrong invoice\nRückgabe,\n"),
        ("l.csv", "Our queues;;\n\nID;Category;Definition\n1;billing;a wrong invoice\n2;Rückgabe;"),
        ("l.txt", "Label\tDescription\nbilling\ta wrong invoice\nRückgabe\t\n"),
        ("l.xlsx", [["Intent", "Description"], ["billing", "a wrong invoice"], ["Rückgabe"]]),
        ("l.json", '{"billing": "a wrong invoice", "Rückgabe": null}'),
        ("l.json", '{"Labels": {"billing": "a wrong invoice", "Rückgabe": ""}}'),
        ("l.json", '[{"name": "billing", "description": "a wrong invoice"}, {"name": "Rückgabe"}]'),
        ("l.jsonl", '{"label": "billing", "text": "a wrong invoice"}\n{"label": "Rückgabe"}'),
    ],
)
def test_a_table_gives_names_and_descriptions(save, name, content):
    expected = [("billing", "a wrong invoice"), ("Rückgabe", "Rückgabe")]
    assert texts(read_labels(save(content, name))) == expected


@pytest.mark.parametrize("header", ["", "label\n", "Queues\n\nName\n"])
def test_one_column_of_names_needs_no_header(save, header):
    labels = read_labels(save(header + "bug\nlogin\ntopic\nother\n"))
    assert [label.name for label in labels] == ["bug", "login", "topic", "other"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.toml", '[labels]\na = "x"\nb = "y"\n[thresholds]\na = 0.5'),
        ("l.json", '{"labels": ["a", "b"], "thresholds": {"a": 0.5}}'),
        ("l.csv", "name;threshold\na;0,5\nb;\n"),
    ],
)
def test_thresholds_make_a_task_multi_label(save, name, content):
    assert [label.threshold for label in read_labels(save(content, name))] == [0.5, 0.35]


def test_bare_names_are_their_own_text(tmp_path):
    path = tmp_path / "labels.txt"
    path.write_text("# Topics\nscience/technology\n\n card_arrival \n")
    assert texts(read_labels(path)) == [
        ("science/technology", "science technology"),
        ("card_arrival", "card arrival"),
    ]
    assert read_labels(path) == parse_labels(["science/technology", "card_arrival"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("l.txt", "billing\n", "At least two"),
        ("l.txt", "bug\nlogin\nBug\n", "'Bug' is given twice"),
        ("l.txt", 'a = "x"\nb = "y"\n', r"no \[labels\] table"),
        ("l.toml", '[labels]\na = "x"\na = "y"\n', "not valid TOML.*line 3"),
        ("l.toml", '[labels]\na = "x"\nb = "x"\n', "'a' and 'b' read the same"),
        ("l.toml", '[labels]\na = "x"\nb = 2\n', "'b' must be text"),
        ("l.yaml", "a: x\nb: y\n", "not a labels file"),
        ("l.csv", "a,x\nb,y\nc,z\n", "header row"),
        ("l.csv", "name,description\na,x\n,y\n", "row 3: name: is missing"),
        ("l.csv", "name,description\na,x, and more\nb,y\n", "row 2: has 3 cells"),
        ("l.csv", "name,threshold\na,high\nb,\n", "row 2: threshold"),
        ("l.csv", "name\n" + "a\n" * 5001, "limit of 5,000"),
    ],
)
def test_a_bad_labels_file_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_labels(tmp_path / name)


@pytest.mark.parametrize("labels", ["ab", ["a", ""], ["a", 1], None])
def test_bad_python_labels_are_refused(labels):
    with pytest.raises(InputError):
        parse_labels(labels)


def test_a_missing_toml_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"policy\.toml: No such file"):
        read_policy(tmp_path / "policy.toml")
