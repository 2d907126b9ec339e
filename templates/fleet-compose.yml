# Temporal, Milvus and workers on one host. See docs/fleet.md.
#
#   export MILVUS_PASSWORD=... ANTHROPIC_API_KEY=... GIT_CREDENTIALS=/path/to/a/git-credentials/file
#   docker compose -f templates/fleet-compose.yml up -d --scale worker=2
#   TEMPORAL_ADDRESS=127.0.0.1:7233 lha run --fleet --parallel 8
#
# This Temporal is the development server, which asks for no login. Its port is open on loopback only.
name: lha-fleet

include:
  - milvus-compose.yml

services:
  temporal:
    image: temporalio/temporal:${TEMPORAL_VERSION:-1.7.0}
    command: ["server", "start-dev", "--ip", "0.0.0.0", "--headless"]
    restart: unless-stopped
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: ["CMD", "temporal", "operator", "cluster", "health"]
      interval: 5s

  worker:
    build:
      context: ..
      dockerfile: templates/worker.Dockerfile
    restart: unless-stopped
    depends_on:
      temporal:
        condition: service_healthy
      milvus:
        condition: service_healthy
    # The sandbox makes namespaces and mounts /proc, which Docker's defaults forbid. It needs no capability.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    shm_size: 1gb
    stop_grace_period: 2m
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      MILVUS_ADDRESS: milvus:19530
      MILVUS_TOKEN: root:${MILVUS_PASSWORD:?Set MILVUS_PASSWORD}
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:?Set ANTHROPIC_API_KEY}
      GIT_CONFIG_COUNT: "1"
      GIT_CONFIG_KEY_0: credential.helper
      GIT_CONFIG_VALUE_0: store --file /run/secrets/git-credentials
    secrets:
      - git-credentials
    volumes:
      - downloads:/home/node/.cache/lha

secrets:
  git-credentials:
    file: ${GIT_CREDENTIALS:?Set GIT_CREDENTIALS to a file with a line such as https://USER:TOKEN@github.com}

volumes:
  downloads:
