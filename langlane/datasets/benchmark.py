"""A public benchmark, from a folder or from its download."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from langlane.datasets.archive import Archive, DownloadedArchive
from langlane.datasets.dataset import Dataset, Example, Split
from langlane.datasets.request import DatasetRequest, requested_language
from langlane.datasets.upstream_languages import choose_languages
from langlane.errors import InputError, first_line
from langlane.intake.labels_file import read_labels
from langlane.policies.labels import Label

# An upstream row's id, text and label.
UpstreamRow = tuple[str, str, str]

_UPSTREAM_LANGUAGE = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}-[A-Z]{2}")


@dataclass(frozen=True)
class Benchmark:
    name: str
    credit: str
    labels_file: Path
    # The papers' languages, as upstream names them.
    languages: tuple[str, ...]
    regrouping: Mapping[str, str]
    archive: Archive
    # Where upstream keeps the languages, below the top of its checkout or archive.
    data_folder: str
    # A language's files in that folder, with `{}` for its name.
    files: Mapping[Split, tuple[str, ...]]
    parse: Callable[[Path, Split], Iterator[UpstreamRow]]

    def files_of(self, languages: Sequence[str]) -> list[str]:
        forms = sorted({form for forms in self.files.values() for form in forms})
        return [form.format(language) for language in languages for form in forms]

    def test_file(self, language: str) -> str:
        return self.files[Split.TEST][0].format(language)

    def languages_among(self, files: Sequence[str]) -> list[str]:
        ending = self.test_file("")
        names = (file.removesuffix(ending) for file in files if file.endswith(ending))
        return sorted(filter(_UPSTREAM_LANGUAGE.fullmatch, names))


def open_benchmark(benchmark: Benchmark, request: DatasetRequest, cache_dir: Path) -> Dataset:
    labels = _labels(benchmark, request.labels)
    unwanted = set(map(requested_language, request.without))
    spellings = [
        each
        for each in request.languages or benchmark.languages
        if requested_language(each) not in unwanted
    ]
    if request.data is None:
        folder, languages = _download(benchmark, spellings, cache_dir)
    else:
        folder, present = _find_folder(benchmark, request.data)
        languages = choose_languages(spellings, present, str(folder))
    # A missing test file must stop the run now, not after discovery.
    for file in benchmark.files_of(list(languages.values())):
        if not (folder / file).is_file():
            raise InputError(f"{folder / file} is missing. Copy it from upstream.")
    return Dataset(
        name=benchmark.name,
        labels=labels,
        read=partial(_read, benchmark, folder, languages),
        is_benchmark=True,
        credit=benchmark.credit,
        regrouping=benchmark.regrouping,
    )


def _labels(benchmark: Benchmark, path: Path | None) -> tuple[Label, ...]:
    built_in = read_labels(benchmark.labels_file)
    if path is None:
        return built_in
    given = {label.name.casefold(): label for label in read_labels(path)}
    names = [label.name for label in built_in]
    if unknown := [label.name for key, label in given.items() if key not in names]:
        raise InputError(f"{path} has labels that {benchmark.name} lacks: {', '.join(unknown)}.")
    if missing := [name for name in names if name not in given]:
        raise InputError(f"{path} lacks labels of {benchmark.name}: {', '.join(missing)}.")
    return tuple(Label(name=name, text=given[name].text) for name in names)


def _download(
    benchmark: Benchmark, spellings: Sequence[str], cache_dir: Path
) -> tuple[Path, dict[str, str]]:
    home = cache_dir / "datasets" / benchmark.name
    download = DownloadedArchive(benchmark.archive, benchmark.data_folder, home)
    present = benchmark.languages_among(download.files())
    languages = choose_languages(spellings, present, benchmark.name)
    return download.unpack(benchmark.files_of(list(languages.values()))), languages


def _find_folder(benchmark: Benchmark, data: Path) -> tuple[Path, list[str]]:
    data = data.expanduser()
    if not data.is_dir():
        raise InputError(f"--data must name a folder, and {data} is none.")
    pattern = benchmark.test_file("*")
    for top in (data, data / benchmark.name, *sorted(data.glob("*/"))):
        # Upstream's own folder goes first: SIB-200's checkout has other folders of languages.
        for folder in (top / benchmark.data_folder, top):
            files = [file.relative_to(folder).as_posix() for file in folder.glob(pattern)]
            if present := benchmark.languages_among(files):
                return folder, present
    example = benchmark.test_file(benchmark.languages[0])
    raise InputError(
        f"{data} does not hold {benchmark.name}. Name the folder that has files such as "
        f"{example}, or leave --data out to download it."
    )


def _read(
    benchmark: Benchmark, folder: Path, languages: Mapping[str, str], split: Split
) -> list[Example]:
    names = {label.name for label in _labels(benchmark, None)}
    examples = []
    for code, language in languages.items():
        seen = set()
        for form in benchmark.files[split]:
            path = folder / form.format(language)
            for row_id, text, label in _rows(benchmark, path, split):
                if label not in names:
                    raise InputError(f"{path}: id {row_id} has the unknown label {label!r}.")
                if not isinstance(text, str) or not text.strip():
                    raise InputError(f"{path}: id {row_id} has no text.")
                if row_id in seen:
                    raise InputError(f"{path}: id {row_id} is there twice.")
                seen.add(row_id)
                examples.append(Example(id=row_id, language=code, text=text, label=label))
    return examples


def _rows(benchmark: Benchmark, path: Path, split: Split) -> list[UpstreamRow]:
    try:
        rows = list(benchmark.parse(path, split))
    except KeyError as error:
        raise InputError(f"{path} lacks upstream's field {error}.") from None
    except (OSError, ValueError, TypeError, csv.Error) as error:
        raise InputError(f"Cannot read {path} as {benchmark.name}: {first_line(error)}.") from None
    if not rows:
        raise InputError(f"{path} has no {split} rows.")
    return rows
