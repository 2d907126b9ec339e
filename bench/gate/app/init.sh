#!/bin/bash
# Installs, builds and starts the app. `build` or `start` does only that half.
set -e
count() { echo "$1" >"/dev/tcp/127.0.0.1/$(<counter-port)"; }

if [ "$1" != start ]; then
  if ! cmp -s package-lock.json node_modules/.installed; then
    count install
    npm ci --no-audit --no-fund
    cp package-lock.json node_modules/.installed
  fi
  count build
  node_modules/.bin/vite build --logLevel warn
fi

if [ "$1" != build ]; then
  count start
  exec node server/main.js
fi
