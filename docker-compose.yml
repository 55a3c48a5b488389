# Put POSTGRES_PASSWORD (letters and digits) in a file named .env, then: docker compose up -d
# Every variable in .env reaches every langlane service: LANGLANE_*, HF_* and the proxy's.
name: langlane

x-langlane: &langlane
  build: .
  env_file:
    - { path: .env, required: false }
  environment:
    # These name this file's own services and volume, so .env cannot change them.
    LANGLANE_BROKER_URL: redis://redis:6379/0
    LANGLANE_DATABASE_URL: postgresql://langlane:${POSTGRES_PASSWORD:?set it in .env}@postgres/langlane
    LANGLANE_CACHE: /models/langlane
    HF_HOME: /models/huggingface
    HF_HUB_CACHE: /models/huggingface/hub
    HF_XET_CACHE: /models/huggingface/xet
    # Programs differ in which spelling they read, so both get the whole list.
    NO_PROXY: &no-proxy localhost,127.0.0.1,redis,postgres,web${NO_PROXY:+,}${NO_PROXY:-}${no_proxy:+,}${no_proxy:-}
    no_proxy: *no-proxy
    # These may also come from the shell.
    LANGLANE_INGEST_URL: ${LANGLANE_INGEST_URL:-}
    LANGLANE_INGEST_QUEUE: ${LANGLANE_INGEST_QUEUE:-}
    LANGLANE_RESULTS_QUEUE: ${LANGLANE_RESULTS_QUEUE:-}
    LANGLANE_THREADS: ${LANGLANE_THREADS:-2}
  volumes:
    - models:/models
    - ${LABELS:-./examples/support-labels.toml}:/config/labels.toml:ro

x-worker: &worker
  <<: *langlane
  restart: unless-stopped
  stop_grace_period: 1m
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  redis:
    image: redis:7-alpine
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    restart: unless-stopped
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  postgres:
    image: postgres:15-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: langlane
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the image's first, temporary server listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, langlane]
      interval: 2s
      retries: 30

  migrate:
    <<: *langlane
    command: [init, --labels, /config/labels.toml, --if-new]
    depends_on:
      postgres: { condition: service_healthy }

  router:
    <<: *worker
    command: [worker, router]

  direct:
    <<: *worker
    command: [worker, direct]

  wide:
    <<: *worker
    command: [worker, wide]

  translate:
    <<: *worker
    command: [worker, translate]

  english:
    <<: *worker
    command: [worker, english]

  learned:
    <<: *worker
    command: [worker, learned]

  # Set LANGLANE_INGEST_URL, and start it with --profile ingest.
  ingest:
    <<: *worker
    command: [worker, ingest]
    profiles: [ingest]

  # The first start's log shows a key. Put a proxy with TLS in front to reach it from elsewhere.
  web:
    <<: *worker
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]

  monitor:
    <<: *worker
    command: [worker, monitor]

volumes:
  models:
  postgres:
  redis:
