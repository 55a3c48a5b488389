"""How kombu reaches Redis or RabbitMQ: over verified TLS, and with errors that hold no secret."""

import ssl
from dataclasses import replace
from pathlib import Path
from typing import Any

from langlane.errors import ConfigError
from langlane.urls import UrlError, parse_server_url

_FILE_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_TLS_OPTIONS = (*_FILE_OPTIONS, "ssl_cert_reqs", "ssl_check_hostname", "ssl_ciphers")
_REDIS_TLS_OPTIONS = (*_TLS_OPTIONS, "ssl_ca_path", "ssl_ca_data", "ssl_password")
_KOMBU_OPTIONS = ("connect_timeout", "heartbeat", "login_method", "virtual_host")


class Endpoint:
    """`url` and `tls` are kombu's arguments `hostname` and `ssl`."""

    def __init__(self, text: str, setting: str) -> None:
        self._setting = setting
        try:
            self._parsed = parsed = parse_server_url(text)
            self._parsed.require_clear_options(
                ["username", "password", *_REDIS_TLS_OPTIONS, *_KOMBU_OPTIONS]
            )
        except UrlError as error:
            raise ConfigError(f"{setting}: {error}") from None
        self.shown = parsed.shown
        options = dict(parsed.options)
        # kombu takes these two only before the host.
        user = options.pop("username", parsed.user)
        password = options.pop("password", parsed.password)
        # Left in the URL, any of them would replace all of `tls`.
        given = {name: options.pop(name) for name in list(options) if name.startswith("ssl")}
        self.url = replace(parsed, user=user, password=password).encoded(list(options.items()))
        is_tls = parsed.scheme in ("rediss", "amqps") or bool(given)
        self.tls = self._tls_arguments(given) if is_tls else None

    def describe(self, error: BaseException) -> str:
        """One line on why the server cannot be used."""
        if (refusal := _certificate_refusal(error)) is None:
            return self._parsed.describe(error)
        return (
            f"Its TLS certificate was refused: {refusal.verify_message.rstrip('.')}. "
            f"{self._setting} must name a host that the certificate names. "
            "For a private CA, add ?ssl_ca_certs=/path/to/ca.pem to it."
        )

    def _tls_arguments(self, given: dict[str, str]) -> dict[str, Any]:
        """By itself, kombu checks nothing for Redis, and no host name for RabbitMQ."""
        is_redis = self._parsed.scheme.startswith("redis")
        known = _REDIS_TLS_OPTIONS if is_redis else _TLS_OPTIONS
        if not set(given).issubset(known):
            raise ConfigError(f"{self._setting} takes only these TLS options: {', '.join(known)}.")
        for name in _FILE_OPTIONS:
            if name in given and not Path(given[name]).is_file():
                raise ConfigError(f"{name} in {self._setting} must be the path of a PEM file.")
        arguments: dict[str, Any] = dict(given)
        checks_chain = given.get("ssl_cert_reqs", "").lower() not in ("none", "cert_none")
        checks_name = checks_chain and given.get("ssl_check_hostname", "").lower() != "false"
        arguments["ssl_cert_reqs"] = ssl.CERT_REQUIRED if checks_chain else ssl.CERT_NONE
        if is_redis:
            return arguments | {"ssl_check_hostname": checks_name}
        arguments.pop("ssl_check_hostname", None)
        if checks_name:
            # Named here, since kombu turns the host `localhost` into an address.
            arguments["server_hostname"] = self._parsed.host.strip("[]") or "localhost"
        return {name.removeprefix("ssl_"): value for name, value in arguments.items()}


def _certificate_refusal(error: BaseException | None) -> ssl.SSLCertVerificationError | None:
    while error is not None and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error
