// The entry of the script that lha runs in every page. It has a JavaScript world of its own there: it shares the
// page's elements but none of its objects, so an app can neither see it nor make the DOM lie to it.
import * as act from "./act.ts";
import { audit } from "./audit.ts";
import { begin, resume } from "./capture.ts";
import * as frames from "./frames.ts";
import { outline } from "./outline.ts";
import * as read from "./read.ts";

const api = { ...act, ...read, ...frames, audit, outline };

export type PageApi = typeof api;

Object.assign(globalThis, { lha: { api, begin, resume } });
