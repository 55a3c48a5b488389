import hashlib
import io
import json
import random
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from langlane.datasets import DatasetRequest, massive, open_dataset, sib200
from langlane.datasets.dataset import Example, Split
from langlane.errors import InputError
from langlane.intake.message_file import Columns

SIB_FILES = {
    f"{language}/{part}.tsv": f"index_id\tcategory\ttext\n{row_id}\t{topic}\t{text}\n"
    for language in (*sib200.SIB200.languages, "zho_Hant", "ita_Latn", "arb_Latn")
    for part, row_id, topic, text in [
        ("train", 1, "sports", f"{language} match"),
        ("dev", 2, "science/technology", f"{language} atom"),
        ("test", 3, "travel", f'"""{language}"" trip "'),
    ]
}
MASSIVE_FILES = {
    f"{locale}.jsonl": "".join(
        json.dumps({"id": str(row_id), "partition": part, "intent": "alarm_set", "utt": part})
        + "\n"
        for row_id, part in enumerate(("train", "dev", "test"))
    )
    for locale in (*massive.MASSIVE.languages, "nb-NO")
}


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return folder


@pytest.fixture
def dataset(tmp_path):
    return lambda source, **options: open_dataset(
        DatasetRequest(str(source), **options), tmp_path / "cache"
    )


@pytest.fixture
def sib_folder(tmp_path):
    return write_files(tmp_path / "topics", SIB_FILES)


@pytest.fixture
def labelled(tmp_path, dataset):
    def open_lines(*lines, **options):
        write_files(tmp_path, {"tickets.csv": "\n".join(lines)})
        return dataset(tmp_path / "tickets.csv", **options)

    return open_lines


def every_row(dataset):
    return [example for split in Split for example in dataset.read(split)]


def test_sib200_discovers_on_train_and_dev_in_the_papers_languages(dataset, sib_folder):
    topics = dataset("SIB-200", data=sib_folder)

    assert {example.id for example in topics.read(Split.DISCOVERY)} == {"1", "2"}
    assert len(topics.read(Split.TEST)) == 15
    assert Example("3", "te", '"tel_Telu" trip ', "travel") in topics.read(Split.TEST)
    assert topics.labels[0].text == "science technology"


def test_massive_discovers_on_dev_and_leaves_train_out(dataset, tmp_path):
    intents = dataset("MASSIVE", data=write_files(tmp_path / "intents", MASSIVE_FILES))

    assert {example.text for example in intents.read(Split.DISCOVERY)} == {"dev"}
    assert len(intents.read(Split.TEST)) == 15
    assert Example("2", "sw", "test", "alarm_set") in intents.read(Split.TEST)
    assert len(intents.labels) == 60


@pytest.mark.parametrize(
    ("source", "files", "below"),
    [
        ("sib200", SIB_FILES, "sib200"),
        ("sib200", SIB_FILES, "data/annotated"),
        ("sib200", SIB_FILES, "sib-200/data/annotated"),
        ("massive", MASSIVE_FILES, "massive"),
        ("massive", MASSIVE_FILES, "1.1/data"),
        ("massive", MASSIVE_FILES, "data"),
    ],
)
def test_the_languages_are_found_below_the_data_folder(dataset, tmp_path, source, files, below):
    write_files(tmp_path / below, files)
    write_files(tmp_path, {"my-tickets.jsonl": "{}"})

    assert len(dataset(source, data=tmp_path).read(Split.TEST)) == 15


@pytest.mark.parametrize(
    ("spelling", "code", "upstream"),
    [
        *((spelling, "te", "tel_Telu") for spelling in ("te", "tel_Telu", "te-IN", "Telugu")),
        ("it", "it", "ita_Latn"),
        ("Chinese", "zh", "zho_Hans"),
        ("zh-TW", "zh", "zho_Hant"),
        ("ar", "ar", "arb_Arab"),
        ("arb_Latn", "ar", "arb_Latn"),
    ],
)
def test_a_language_may_be_spelled_in_any_way(dataset, sib_folder, spelling, code, upstream):
    [example] = dataset("sib200", data=sib_folder, languages=(spelling,)).read(Split.TEST)

    assert example.language == code
    assert upstream in example.text


@pytest.mark.parametrize(
    ("languages", "cause"),
    [
        (("Elvishh",), "'Elvishh' is not a known language"),
        (("auto",), "'auto' names no language"),
        (("fi",), "has no Finnish"),
        (("zh", "zho_Hant"), "zho_Hans and zho_Hant"),
    ],
)
def test_a_language_that_cannot_be_run_is_named(dataset, sib_folder, languages, cause):
    with pytest.raises(InputError, match=cause):
        dataset("sib200", data=sib_folder, languages=languages)


def test_a_wrong_folder_or_a_missing_file_stops_the_run_at_once(dataset, sib_folder):
    with pytest.raises(InputError, match="does not hold massive"):
        dataset("massive", data=sib_folder)
    (sib_folder / "tel_Telu/dev.tsv").unlink()
    with pytest.raises(InputError, match=r"dev\.tsv is missing"):
        dataset("sib200", data=sib_folder)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("index_id\tcategory\ttext\n3\tcookery\tSoup\n", "id 3 has the unknown label 'cookery'"),
        ("index_id\tcategory\ttext\n3\ttravel\n", "id 3 has no text"),
        ("id\tcategory\ttext\n3\ttravel\tTrip\n", "lacks upstream's field 'index_id'"),
        ("", "has no test rows"),
    ],
)
def test_test_rows_are_read_and_checked_only_when_asked_for(dataset, sib_folder, content, cause):
    write_files(sib_folder, {"tel_Telu/test.tsv": content})
    topics = dataset("sib200", data=sib_folder)

    assert len(topics.read(Split.DISCOVERY)) == 30
    with pytest.raises(InputError, match=cause):
        topics.read(Split.TEST)


def test_a_labels_file_replaces_the_texts_of_a_benchmark_but_not_its_names(dataset, sib_folder):
    names = [label.name for label in dataset("sib200", data=sib_folder).labels]
    path = sib_folder / "labels.toml"

    def with_labels(names):
        path.write_text("[labels]\n" + "".join(f'"{name}" = "on {name}"\n' for name in names))
        return dataset("sib200", data=sib_folder, labels=path).labels

    assert [(label.name, label.text) for label in with_labels(map(str.title, names))] == [
        (name, f"on {name.title()}") for name in names
    ]
    with pytest.raises(InputError, match="lacks labels of sib200: geography"):
        with_labels(names[:-1])
    with pytest.raises(InputError, match="sib200 lacks: cookery"):
        with_labels([*names, "cookery"])


class Upstream(HTTPServer):
    """Serves one archive on loopback."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), UpstreamHandler)
        self.body, self.status, self.withheld_bytes, self.paths = b"", 200, 0, []

    def publish(self, folder, files, *links):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as tar:
            for name, content in files.items():
                member = tarfile.TarInfo(f"{folder}/{name}")
                member.size = len(content.encode())
                tar.addfile(member, io.BytesIO(content.encode()))
            for name in links:
                member = tarfile.TarInfo(f"{folder}/{name}")
                member.type, member.linkname = tarfile.SYMTYPE, "../eng_Latn/test.tsv"
                tar.addfile(member)
        self.body = packed.getvalue()


class UpstreamHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.paths.append(self.path)
        self.send_response(server.status)
        self.send_header("Content-Length", str(len(server.body) + server.withheld_bytes))
        self.end_headers()
        self.wfile.write(server.body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def upstream(monkeypatch):
    """Used by every test, so that none can reach the real hosts."""
    with Upstream() as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for archive in (sib200.ARCHIVE, massive.ARCHIVE):
            monkeypatch.setattr(archive, "base_url", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_benchmark_is_downloaded_once_and_unpacked_as_needed(dataset, upstream, tmp_path):
    upstream.publish("sib-200-abc/data/annotated", SIB_FILES)

    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: dataset("sib200", languages=("te",)), range(3)))

    assert [len(run.read(Split.DISCOVERY)) for run in runs] == [2, 2, 2]
    assert {file.parent.name for file in tmp_path.rglob("*.tsv")} == {"tel_Telu"}
    assert len(dataset("sib200").read(Split.TEST)) == 15
    assert upstream.paths == [f"/{sib200.ARCHIVE.name}"]


def test_massive_is_used_only_if_its_checksum_is_right(dataset, upstream, monkeypatch):
    upstream.publish("1.1/data", MASSIVE_FILES)
    with pytest.raises(InputError, match="checksum"):
        dataset("massive")

    monkeypatch.setattr(massive.ARCHIVE, "sha256", hashlib.sha256(upstream.body).hexdigest())
    examples = dataset("massive", languages=("Norwegian",)).read(Split.TEST)
    assert examples == [Example("2", "no", "test", "alarm_set")]


@pytest.mark.parametrize(
    ("fault", "value", "cause"),
    [("status", 404, "404"), ("withheld_bytes", 9, "broke off"), ("body", b"<html>", "gzip")],
)
def test_a_failed_download_leaves_nothing_for_the_next_try(dataset, upstream, fault, value, cause):
    upstream.publish("sib-200-abc/data/annotated", SIB_FILES)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(upstream, fault, value)
        with pytest.raises(InputError, match=f"{cause}.*--data"):
            dataset("sib200")

    assert len(dataset("sib200").read(Split.TEST)) == 15


@pytest.mark.parametrize("language", ["fi", "sv"])
def test_links_and_paths_that_lead_outside_are_not_unpacked(dataset, upstream, tmp_path, language):
    files = SIB_FILES | {"../fin_Latn/test.tsv": "outside"}
    upstream.publish("sib-200-abc/data/annotated", files, "swe_Latn/test.tsv")

    with pytest.raises(InputError, match="sib200 has no"):
        dataset("sib200", languages=(language,))
    assert not list(tmp_path.rglob("*.tsv"))


def test_label_names_come_from_the_file_when_none_are_given(labelled):
    tickets = labelled("text,label", "a,Late_Parcel", "b, billing ", "c,BILLING", "d,billing")

    assert [(label.name, label.text) for label in tickets.labels] == [
        ("billing", "billing"),
        ("Late_Parcel", "Late Parcel"),
    ]
    assert [row.label for row in every_row(tickets)].count("billing") == 3


def test_bad_rows_are_rejected_by_number_and_the_rest_are_kept(labelled, tmp_path):
    labels = write_files(tmp_path, {"labels.txt": "billing\nlogin"}) / "labels.txt"
    tickets = labelled(
        "id,text,label",
        "1,Charged twice, Billing",
        "2,No password,",
        "3,,billing",
        "1,Locked out,login",
        "1,Charged twice,billing",
        "4,,login",
        labels=labels,
    )

    assert every_row(tickets) == [Example("1", None, "Charged twice", "billing")]
    assert list(map(str, tickets.rejected)) == [
        "row 3: label: is missing",
        "row 4: text: is empty",
        "row 5: id: an earlier row has it, with another text",
        "row 7: text: is empty",
    ]
    with pytest.raises(InputError, match="row 2: the label 'delivery' is not in"):
        labelled("id,text,label", "3,Late parcel,delivery", labels=labels)


@pytest.mark.parametrize(("header", "named"), [("Split", None), ("partition", None), ("s", "s")])
def test_a_split_column_is_honoured(labelled, header, named):
    rows = ("a,x,train", "b,y,Dev", "c,x,validation", "d,y, ＴＥＳＴ", "e,y,later", "f,x,")
    tickets = labelled(f"text,label,{header}", *rows, split_column=named)

    assert {row.text for row in tickets.read(Split.DISCOVERY)} == {"a", "b", "c"}
    assert [row.text for row in tickets.read(Split.TEST)] == ["d"]
    assert [rejection.number for rejection in tickets.rejected] == [6, 7]
    assert tickets.replay_splits == (Split.TEST,)


def test_a_partition_column_that_names_no_split_is_ignored(labelled):
    tickets = labelled("text,label,partition", "a,x,0", "b,y,1")

    assert len(every_row(tickets)) == 2
    assert tickets.replay_splits == (Split.DISCOVERY, Split.TEST)


def test_the_hashed_split_follows_the_share_and_seed_but_not_the_row_order(labelled):
    rows = [f"ticket {number % 900},{'xy'[number % 7 % 2]}" for number in range(1000)]
    test = labelled("text,label", *rows).read(Split.TEST)
    random.Random(1).shuffle(rows)

    assert labelled("text,label", *rows).read(Split.TEST) == test
    assert labelled("text,label", *rows, seed=1).read(Split.TEST) != test
    assert 250 < len(test) < 350
    assert 750 < len(labelled("text,label", *rows, test_share=0.8).read(Split.TEST)) < 850
    assert len({row.id for row in every_row(labelled("text,label", *rows))}) == 1000


def test_texts_that_differ_in_form_alone_never_straddle_the_split(labelled):
    forms = ("Straße {} zu", "STRASSE  {} ZU ", "ｓｔｒａｓｓｅ\u00a0{} zu")
    rows = [f"{form.format(number)},n{number}" for number in range(60) for form in forms]
    tickets = labelled("text,label", *rows)
    discovery, test = ({row.label for row in tickets.read(split)} for split in Split)

    assert discovery
    assert test
    assert discovery.isdisjoint(test)


def test_languages_filter_only_the_rows_that_give_one(labelled):
    rows = ("a,x,de-AT", "b,y,French", "c,y,")
    columns = Columns(text=("Body",), label="Topic", language="Locale")
    tickets = labelled("Body,Topic,Locale", *rows, columns=columns, languages=("German",))

    assert {row.text: row.language for row in every_row(tickets)} == {"a": "de", "c": None}


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [
        (("text,topic", "a,x"), {}, "no column 'label'.*--label-column"),
        (("text,label", "a,x", "b,X"), {}, "At least two labels"),
        (("text,label", ",x"), {}, r"no row that can be used \(row 2: text"),
        (("text,label", "a,x", "b,y"), {"split_column": "fold"}, "no column 'fold'"),
        (("text,label", "a,x", "b,y"), {"test_share": 30}, "between 0 and 1"),
        (("text,label,language", "a,x,de", "b,y,de"), {"languages": ("fr",)}, "languages asked"),
        (("id,text,label,split", "7,a,x,train", "7,a,y,test"), {}, "id '7' is in both"),
        (("text,label,split", "a,x,train", "b,y,dev"), {}, "has no test rows"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(labelled, lines, options, cause):
    with pytest.raises(InputError, match=cause):
        every_row(labelled(*lines, **options))
