"""Real Redis, PostgreSQL and RabbitMQ servers on loopback, for tests and benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import amqp
import psycopg
import redis


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, timeout_s=90.0):
    """The deadline only ends a test that would hang. It measures nothing."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("What the test waits for never happened.")
        time.sleep(0.05)
    return value


class Server:
    stop_signal = discard_signal = signal.SIGTERM
    user = None
    variables = None

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="langlane-server-"))
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(self.discard_signal)
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command(),
                stdout=log,
                stderr=log,
                cwd=self.folder,
                user=self.user,
                env=os.environ | (self.variables or {}),
            )
        wait_until(self._answers)

    def stop(self, how=None):
        self.process.send_signal(how or self.stop_signal)
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.ping()
        except redis.RedisError, psycopg.OperationalError, OSError:
            return False


class Redis(Server):
    program = shutil.which("redis-server")

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [self.program, "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]

    def client(self):
        return redis.Redis.from_url(self.url)

    def ping(self):
        with self.client() as client:
            return client.ping()

    def push(self, queue, bodies):
        with self.client() as client:
            client.lpush(queue, *bodies)

    def pop_all(self, queue):
        with self.client() as client:
            return client.rpop(queue, 1_000_000) or []


class PostgreSQL(Server):
    # Debian keeps the server's programs off the PATH.
    program = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=None) or shutil.which(
        "postgres"
    )
    stop_signal = signal.SIGINT
    # An orderly stop would first write out hundreds of databases.
    discard_signal = signal.SIGQUIT
    # The server refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None

    def __init__(self):
        super().__init__()
        if self.user:
            shutil.chown(self.folder, self.user)
        initdb = Path(self.program).resolve().with_name("initdb")
        options = ["--auth=trust", "--username=langlane", "--encoding=UTF8", "--no-sync"]
        subprocess.run(
            [initdb, *options, "data"],
            cwd=self.folder,
            user=self.user,
            check=True,
            capture_output=True,
        )

    def command(self):
        return [self.program, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def url(self, database="postgres"):
        return f"postgresql://langlane@127.0.0.1:{self.port}/{database}"

    def ping(self):
        with psycopg.connect(self.url()):
            return True

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class RabbitMQ(Server):
    # Debian's wrapper on the PATH would switch to the system's user and folders.
    program = shutil.which("rabbitmq-server", path="/usr/lib/rabbitmq/bin")

    @property
    def url(self):
        return f"amqp://guest:guest@127.0.0.1:{self.port}"

    def start(self):
        epmd_port = str(free_port())
        self._epmd = subprocess.Popen(["epmd", "-port", epmd_port, "-address", "127.0.0.1"])
        (self.folder / "plugins").write_text("[].")
        (self.folder / "rabbitmq.conf").write_text(self.configuration())
        self.variables = {
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "HOME": str(self.folder),
            "ERL_EPMD_PORT": epmd_port,
            "RABBITMQ_NODENAME": "langlane@localhost",
            "RABBITMQ_NODE_IP_ADDRESS": "127.0.0.1",
            "RABBITMQ_NODE_PORT": str(self.port),
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
        }
        super().start()

    def configuration(self):
        return ""

    def stop(self, how=None):
        super().stop(how)
        self._epmd.kill()
        self._epmd.wait()

    def command(self):
        return [self.program]

    def ping(self):
        with amqp.Connection(f"127.0.0.1:{self.port}"):
            return True

    def push(self, queue, bodies):
        with amqp.Connection(f"127.0.0.1:{self.port}") as connection:
            channel = connection.channel()
            channel.queue_declare(queue, durable=True, auto_delete=False)
            for body in bodies:
                channel.basic_publish(amqp.Message(body, delivery_mode=2), routing_key=queue)

    def pop_all(self, queue):
        with amqp.Connection(f"127.0.0.1:{self.port}") as connection:
            channel = connection.channel()
            channel.queue_declare(queue, durable=True, auto_delete=False)
            return [
                message.body
                for message in iter(lambda: channel.basic_get(queue, no_ack=True), None)
            ]


class Certificates:
    """A private CA, and a certificate from it that names `localhost` but not 127.0.0.1."""

    program = shutil.which("openssl")

    def __init__(self, folder):
        self.ca, ca_key = folder / "ca.pem", folder / "ca.key"
        self.certificate, self.key = folder / "localhost.pem", folder / "localhost.key"
        self._make(self.ca, ca_key, "-subj", "/CN=Test CA", "-addext", "keyUsage=keyCertSign")
        self._make(
            self.certificate,
            self.key,
            *("-subj", "/CN=localhost", "-CA", self.ca, "-CAkey", ca_key),
            *("-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE"),
        )

    def _make(self, certificate, key, *options):
        request = ["req", "-x509", "-nodes", "-newkey", "rsa:2048", "-days", "2"]
        subprocess.run(
            [self.program, *request, "-out", certificate, "-keyout", key, *options],
            check=True,
            capture_output=True,
        )


class TlsRedis(Redis):
    """Has a port with TLS too."""

    def __init__(self, certificates):
        super().__init__()
        self.certificates, self.tls_port = certificates, free_port()

    def tls_url(self, host, credentials="default:any"):
        return f"rediss://{credentials}@{host}:{self.tls_port}/0"

    def command(self):
        return [
            *super().command(),
            *("--tls-port", str(self.tls_port), "--tls-auth-clients", "no"),
            *("--tls-cert-file", self.certificates.certificate),
            *("--tls-key-file", self.certificates.key),
        ]


class TlsRabbitMQ(RabbitMQ):
    """Has a port with TLS too."""

    def __init__(self, certificates):
        super().__init__()
        self.certificates, self.tls_port = certificates, free_port()

    def tls_url(self, host):
        return f"amqps://guest:guest@{host}:{self.tls_port}"

    def configuration(self):
        return (
            f"listeners.ssl.1 = 127.0.0.1:{self.tls_port}\n"
            f"ssl_options.cacertfile = {self.certificates.ca}\n"
            f"ssl_options.certfile = {self.certificates.certificate}\n"
            f"ssl_options.keyfile = {self.certificates.key}\n"
        )
