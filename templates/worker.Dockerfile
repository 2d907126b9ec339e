# A worker for `lha run --fleet`. See docs/fleet.md. Build it in a checkout of lha:
#
#   docker build -f templates/worker.Dockerfile -t lha-worker .
#
# Add what your projects build with, such as Go or a database's client, in an image that starts from this one.
FROM node:24-bookworm-slim AS package
WORKDIR /lha
COPY . .
RUN npm ci --ignore-scripts && npm run build && npm pack --ignore-scripts --pack-destination /tmp

FROM node:24-bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates chromium-headless-shell fonts-liberation \
      fonts-noto-color-emoji fonts-wqy-microhei git git-lfs libfaketime openssh-client procps python3-venv tini \
 && rm -rf /var/lib/apt/lists/*
COPY --from=package /tmp/lha-*.tgz /tmp/
RUN npm install --global --ignore-scripts /tmp/lha-*.tgz && rm /tmp/lha-*.tgz

USER node
WORKDIR /home/node
# Temporal's SDK and the embedding model are fetched into it on first use.
RUN mkdir -p .cache/lha
VOLUME /home/node/.cache/lha
ENTRYPOINT ["tini", "--", "lha", "worker"]
CMD ["--slots", "4"]
