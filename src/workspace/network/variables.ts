import type { Env } from "../../platform/settings.ts";

const LOOPBACK = "localhost,127.0.0.1,::1,0.0.0.0";
/** An empty list would make some programs fall back to one of their own. */
const NOBODY = "none.invalid";
/** Package managers get their own, or a proxy in their system-wide settings would win. */
const TO_PROXY = [
  ...["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"],
  ...["npm_config_proxy", "npm_config_https_proxy", "PIP_PROXY", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"],
];

/** What points programs at lha's proxy. */
export function proxyVariables(port: number, proxiesLoopback: boolean, { MAVEN_OPTS = "" }: Env): Env {
  const direct = proxiesLoopback ? NOBODY : LOOPBACK;
  // JAVA_TOOL_OPTIONS would reach every Java program, and have each print a line about it.
  const java = ["http", "https"].map((kind) => `-D${kind}.proxyHost=127.0.0.1 -D${kind}.proxyPort=${port}`).join(" ");
  return {
    ...Object.fromEntries(TO_PROXY.map((name) => [name, `http://127.0.0.1:${port}`])),
    ...{ NO_PROXY: direct, no_proxy: direct, npm_config_noproxy: direct },
    NODE_USE_ENV_PROXY: "1",
    GRADLE_OPTS: java,
    MAVEN_OPTS: `${MAVEN_OPTS} ${java} -Daether.connector.http.useSystemProperties=true`.trim(),
  };
}
