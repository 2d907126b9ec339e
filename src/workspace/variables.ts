import type { Env } from "../platform/settings.ts";

/** Where one instance of the app, and the stand-ins for its services, are. */
export interface Addresses {
  port: string;
  sparePort: number;
  stubPort: number;
  smtpPort: number;
  issuer: string;
  data: string;
}

const INSTANCE_VARIABLE = /\$\{?(PORT|PORT_2|DATA_DIR|STUB_URL|SMTP_HOST|SMTP_PORT|SMTP_URL|OIDC_ISSUER)\b/;

/** An instance's variables, with those of `app.env`. That may set the ones for mail and sign-in to something else. */
export function variablesOf(configured: Record<string, string>, at: Addresses): Env {
  const fixed = {
    PORT: at.port,
    PORT_2: String(at.sparePort),
    DATA_DIR: at.data,
    STUB_URL: `http://127.0.0.1:${at.stubPort}`,
  };
  const own = new Map(
    Object.entries({
      ...fixed,
      SMTP_HOST: "127.0.0.1",
      SMTP_PORT: String(at.smtpPort),
      SMTP_URL: `smtp://127.0.0.1:${at.smtpPort}`,
      OIDC_ISSUER: at.issuer,
    }),
  );
  const expand = (value: string): string =>
    value.replace(
      /\$(?:\{(\w+)\}|(\w+))/g,
      (whole, braced?: string, bare?: string) => own.get(braced ?? bare ?? "") ?? whole,
    );
  const expanded = Object.entries(configured).map(([name, value]) => [name, expand(value)]);
  return { ...Object.fromEntries([...own, ...expanded]), ...fixed };
}

/** Whether a value of `app.env` differs from one instance to the next. */
export function namesInstance(value: string): boolean {
  return INSTANCE_VARIABLE.test(value);
}
