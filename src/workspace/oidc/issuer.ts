import { createServer } from "node:http";
import { LazyListener } from "../listener.ts";

/** The OpenID provider that an app finds at OIDC_ISSUER. */
export class Issuer extends LazyListener {
  /** `clockOffsetMs` says how far the app's clock is ahead just now. */
  constructor(clockOffsetMs: () => number) {
    super(async () => {
      const { openIdProvider } = await import("./provider.ts");
      const server = createServer(openIdProvider(this.url, clockOffsetMs));
      return (socket) => server.emit("connection", socket);
    });
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }
}
