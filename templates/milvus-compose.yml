# One Milvus for a team's memory. See docs/memory.md.
#
#   MILVUS_PASSWORD=... docker compose -f milvus-compose.yml up -d
#   export MILVUS_ADDRESS=127.0.0.1:19530 MILVUS_TOKEN=root:...
#
# The port is open on loopback only. Set MILVUS_BIND to an address on a private network, or put a TLS proxy in front:
# the token travels unencrypted.
name: lha-memory

services:
  milvus:
    image: milvusdb/milvus:${MILVUS_VERSION:-v2.6.9}
    command: ["milvus", "run", "standalone"]
    restart: unless-stopped
    security_opt:
      - seccomp:unconfined
    environment:
      DEPLOY_MODE: STANDALONE
      ETCD_USE_EMBED: "true"
      ETCD_DATA_DIR: /var/lib/milvus/etcd
      ETCD_CONFIG_PATH: /milvus/configs/embedEtcd.yaml
      COMMON_STORAGETYPE: local
      COMMON_SECURITY_AUTHORIZATIONENABLED: "true"
      # Read on the first start only.
      COMMON_SECURITY_DEFAULTROOTPASSWORD: ${MILVUS_PASSWORD:?Set MILVUS_PASSWORD}
    ports:
      - ${MILVUS_BIND:-127.0.0.1}:19530:19530
    volumes:
      - data:/var/lib/milvus
    configs:
      - source: etcd
        target: /milvus/configs/embedEtcd.yaml
    healthcheck:
      test: ["CMD", "curl", "-f", "http://localhost:9091/healthz"]
      interval: 30s
      start_period: 90s

# Without compaction, etcd keeps every revision until it is full and refuses writes. `content` needs Compose 2.23.1.
configs:
  etcd:
    content: |
      auto-compaction-mode: revision
      auto-compaction-retention: "1000"
      quota-backend-bytes: 4294967296
      snapshot-count: 50000

volumes:
  data:
