"""Settings: `langlane.toml` in the working directory, overridden by `LANGLANE_*` variables."""

import json
import re
import tomllib
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_cache_path
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    TomlConfigSettingsSource,
)

from langlane.errors import ConfigError, describe_invalid
from langlane.messages import Lane
from langlane.urls import parse_server_url

SETTINGS_FILE = Path("langlane.toml")


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _encode_url(text: str) -> str:
    """Whichever library gets the setting then finds the same password and the same host."""
    if text.startswith("sqlite") or "://" not in text:
        return text
    url = parse_server_url(text)
    return url.encoded(url.options)


Device = Literal["auto", "cpu", "cuda"]
ServerUrl = Annotated[str, AfterValidator(_encode_url)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]
Lanes = Annotated[
    tuple[Lane, ...],
    NoDecode,
    BeforeValidator(
        lambda value: _split_commas(value.lower() if isinstance(value, str) else value)
    ),
]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LANGLANE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    task: str = Field(
        "default", pattern=r"^\w[\w.-]{0,63}$", description="The task that commands act on."
    )
    home: Folder = Field(Path(".langlane"), description="The folder of the embedded database.")
    cache: Folder = Field(
        default_factory=lambda: user_cache_path("langlane"),
        description="The folder of converted models. Default: the user's cache folder.",
    )
    database_url: ServerUrl | None = Field(
        None, repr=False, description="postgresql://user:password@host/database. Default: SQLite."
    )
    broker_url: ServerUrl | None = Field(
        None,
        repr=False,
        description="redis://host:6379/0, or rediss:// for TLS. Default: none, and no Celery.",
    )
    translators: CommaList = Field(
        (), description="Translators to freeze into new policies, best first. Default: built in."
    )
    threads: int | None = Field(
        None, ge=1, description="Cores for each model. Default: all that the process may use."
    )
    device: Annotated[Device, BeforeValidator(lambda name: str(name).lower())] = Field(
        "auto",
        description="Where new policies run their models: cpu, cuda, or auto for a GPU that works.",
    )
    loaded_translators: int = Field(
        3, ge=1, description="How many translators a worker keeps in memory."
    )
    lease_s: float = Field(
        20.0, gt=0, description="How long a silent worker keeps its messages from the others."
    )
    max_attempts: int = Field(
        5, ge=1, description="How often a message is tried on one queue before it is given up."
    )
    retry_delay_s: float = Field(
        1.0, ge=0, description="The wait before the first retry. It doubles with each one."
    )
    batch_timeout_s: float = Field(
        300.0,
        gt=0,
        description="A worker whose model takes longer for one batch gives up and exits.",
    )
    max_backlog: int = Field(
        2_000_000, ge=1, description="A task's pending messages, past which more are refused."
    )
    retention_days: float | None = Field(
        None, gt=0, description="The monitor erases older messages, of every task. Default: never."
    )
    ingest_url: ServerUrl | None = Field(
        None,
        repr=False,
        description="The Redis or RabbitMQ with your own queues: redis(s)://... or amqp(s)://...",
    )
    ingest_queue: str = Field(
        "langlane.ingest", description="The queue from which `ingest` reads rows."
    )
    results_queue: str | None = Field(
        None, description="The queue to which `ingest` publishes results."
    )
    api_key: str | None = Field(
        None,
        repr=False,
        description="A key with every right. Default: `serve` makes one on its first start.",
    )
    rate_limit: float = Field(
        2000.0, gt=0, description="Requests a second for each key, in each server."
    )
    log_format: Literal["text", "json"] = Field(
        "text", description="Of `worker` and `serve`: text or json."
    )
    audit_budget: float = Field(
        0.05, ge=0, le=1, description="The share of all messages that may get a shadow run."
    )
    audit_rate: float | None = Field(
        None,
        ge=0,
        le=1,
        description="One share for every language, in place of the budget. "
        "It downloads challengers, and never pauses.",
    )
    challengers: Lanes = Field(
        (Lane.WIDE, Lane.TRANSLATE),
        description="The lanes that are tried besides direct: wide, translate, learned.",
    )
    alpha: float = Field(
        0.05,
        gt=0,
        le=0.5,
        description="A task's chance of any false proposal. Read at its first trial.",
    )
    margin: float = Field(
        0.0, ge=-0.5, le=0.5, description="The accuracy that a challenger must gain, such as 0.02."
    )
    compute_price: float = Field(
        0.0, ge=0, description="The accuracy that a second of compute for each message is worth."
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, _SettingsFile(settings_cls, SETTINGS_FILE)


class _SettingsFile(TomlConfigSettingsSource):
    """The library alone refuses the byte order marks and UTF-16 that Windows programs write. Its
    errors also quote the file, which holds passwords."""

    def _read_file(self, file_path: Path | Traversable) -> dict[str, Any]:
        from langlane.decoding import find_encoding

        try:
            with file_path.open("rb") as file:
                values = tomllib.loads(file_path.read_text(find_encoding(file) or "utf-8"))
        except OSError as error:
            raise ConfigError(f"Cannot read {SETTINGS_FILE}: {error.strerror}.") from None
        except UnicodeError:
            raise ConfigError(f"Cannot read {SETTINGS_FILE} as text. Save it as UTF-8.") from None
        except (ValueError, RecursionError) as error:
            place = re.search(r" \(at [\w ,]+\)$", str(error))
            raise ConfigError(
                f"Cannot read {SETTINGS_FILE} as TOML{place[0] if place else ''}. Write each "
                'setting once, as name = "value". In a URL, percent-encode quotes and backslashes.'
            ) from None
        return {name.lower(): value for name, value in values.items()}


def load_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        raise ConfigError(
            f"Bad setting in {SETTINGS_FILE} or a LANGLANE_* variable: {describe_invalid(error)}"
        ) from None


def written_default(default: object) -> str | None:
    """As TOML, where a setting has a fixed default."""
    is_fixed = isinstance(default, int | float | tuple | str | Path)
    return json.dumps(default, default=str) if is_fixed else None


def write_settings_file() -> bool:
    """Write every setting, commented out, unless the file exists. URLs may hold passwords."""
    if SETTINGS_FILE.exists():
        return False
    lines = ["# A LANGLANE_* variable overrides the setting of the same name here."]
    for name, field in Settings.model_fields.items():
        lines += [
            "",
            f"# {field.description}",
            f"# {name} = {written_default(field.default) or '...'}",
        ]
    SETTINGS_FILE.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return True
