name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - name: Let bubblewrap start, and have systemd grant cgroups
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          sudo loginctl enable-linger "$USER"
      - uses: temporalio/setup-temporal@v0
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - name: Install what the tests run
        run: |
          brew install uv postgresql@17 temporal
          command -v go || brew install go
          command -v cargo || brew install rust
      - run: npm run setup
      - name: The sandbox keeps its promises
        run: npx vitest run test/workspace/trials.test.ts test/workspace/registries.test.ts
      - name: All tests
        if: ${{ !cancelled() }}
        run: npm test
      - name: What the sandbox denied
        if: ${{ failure() }}
        run: log show --last 90m --style compact --predicate 'sender == "Sandbox"' | tail -n 500
