# The three secrets have no defaults. docs/operation.md shows how to make them.
name: elicitlab

# A variable with no value is passed on from the shell or from .env, if it is set there.
x-environment: &environment
  ELICITLAB_DATABASE_URL: postgresql://elicitlab:${POSTGRES_PASSWORD:?}@postgres:5432/elicitlab
  ELICITLAB_BROKER_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
  ELICITLAB_STORAGE_URL: ${ELICITLAB_STORAGE_URL:-file:///data/files}
  ELICITLAB_LOG_LEVEL:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_REGION:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:
  AWS_ENDPOINT_URL_S3:

x-elicitlab: &elicitlab
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  volumes: [data:/data]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  api:
    <<: *elicitlab
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      ELICITLAB_TOKEN: ${ELICITLAB_TOKEN:?}
      ELICITLAB_MAX_MEMORY_GB:
      ELICITLAB_PATH_PREFIX:
    ports: ["${ELICITLAB_LISTEN:-127.0.0.1:8000}:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.urlopen("http://127.0.0.1:8000/readyz")
      interval: 10s
      start_period: 60s

  worker:
    <<: *elicitlab
    command: [worker, --heartbeat-file, /tmp/heartbeat]
    environment:
      <<: *environment
      ELICITLAB_CONCURRENCY: ${ELICITLAB_CONCURRENCY:-2}
    mem_limit: ${ELICITLAB_WORKER_MEMORY:-24g}  # MAX_MEMORY_GB for each slot, and for the spare one
    cpu_shares: 64  # on cores that they share, the API and the database go first
    healthcheck:
      test: [CMD-SHELL, find /tmp/heartbeat -mmin -1 | grep -q .]
      interval: 10s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: elicitlab
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, elicitlab]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    # It needs no disk: whatever it loses is sent again.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  data:
  postgres:
