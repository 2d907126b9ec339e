#!/usr/bin/env node
// CommonJS, by this folder's package.json: starting the loader of ES modules adds a third to the time of a bare Node.
require("../dist/main.cjs");
