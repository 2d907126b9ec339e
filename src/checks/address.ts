import { StepFailure } from "./result.ts";

export const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])$/;

/** The address that a step's `path` stands for. One outside the app is a failure. */
export function addressOf(path: string, origin: string): string {
  const url = URL.parse(path, origin);
  if (!url || !isInApp(url.href, origin))
    throw new StepFailure(`${path} is outside the app, and checks stay within it`);
  return url.href;
}

/** An app may call its own machine by another name than lha does. */
export function isInApp(address: string, origin: string): boolean {
  const [url, app] = [new URL(address), new URL(origin)];
  const sameHost = url.hostname === app.hostname || (LOOPBACK.test(url.hostname) && LOOPBACK.test(app.hostname));
  return sameHost && url.protocol === app.protocol && url.port === app.port;
}
