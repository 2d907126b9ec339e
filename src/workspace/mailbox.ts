import type { Socket } from "node:net";
import type { FormatCallback, SelectorDefinition } from "html-to-text";
import { offTheClock } from "../platform/time.ts";
import { LazyListener } from "./listener.ts";

export interface Mail {
  /** Everyone whom it would reach, blind copies included. */
  to: string[];
  subject: string;
  /** Decoded: its plain text, then its HTML as text with the links written out. */
  texts: string[];
  /** Their file names. */
  attachments: string[];
  /** By `performance.now()`. */
  arrived: number;
}

const MAX_MAILS = 1000;
const MAX_BYTES = 25e6;

/** Takes an app's mail at SMTP_URL, with any login or none, and passes nothing on. */
export class Mailbox extends LazyListener {
  #mails: Mail[] = [];

  constructor() {
    super(() => smtpServer((mail) => (this.#mails = [...this.#mails.slice(1 - MAX_MAILS), mail])));
  }

  /** Oldest first. */
  since(time: number): Mail[] {
    return this.#mails.filter(({ arrived }) => arrived >= time);
  }

  clear(): void {
    this.#mails = [];
  }
}

async function smtpServer(keep: (mail: Mail) => void): Promise<(socket: Socket) => void> {
  const { SMTPServer } = await import("smtp-server");
  const smtp = new SMTPServer({
    // A client would refuse any certificate that could be offered.
    disabledCommands: ["STARTTLS"],
    allowInsecureAuth: true,
    authOptional: true,
    disableReverseLookup: true,
    size: MAX_BYTES,
    onAuth: ({ username }, _, done) => done(null, { user: username || "anyone" }),
    onData(stream, { envelope }, done) {
      const to = envelope.rcptTo.map(({ address }) => address);
      const pieces: Buffer[] = [];
      stream.on("data", (piece: Buffer) => stream.sizeExceeded || pieces.push(piece));
      stream.once("end", () => {
        if (stream.sizeExceeded) return done(new Error("The mail is over 25 MB"));
        // It is acknowledged only once a check can see it.
        decode(Buffer.concat(pieces), to)
          .then(keep)
          .then(() => done(), done);
      });
    },
  });
  // A client that hangs up is no fault of lha's.
  smtp.on("error", () => {});
  return (socket) => smtp.server.emit("connection", socket);
}

async function decode(source: Buffer, to: string[]): Promise<Mail> {
  const { default: PostalMime } = await offTheClock(() => import("postal-mime"));
  const { subject = "", text, html, attachments } = await PostalMime.parse(source);
  const texts = [text, html && (await textOfHtml(html))].flatMap((part) => part?.trim() || []);
  return {
    to,
    subject,
    texts: texts.length > 0 ? texts : [""],
    attachments: attachments.flatMap(({ filename }) => filename ?? []),
    arrived: performance.now(),
  };
}

async function textOfHtml(html: string): Promise<string> {
  const { convert } = await offTheClock(() => import("html-to-text"));
  const selectors: SelectorDefinition[] = [
    { selector: "a", format: "link" },
    { selector: "img", format: "skip" },
    ...["td", "th"].map((selector) => ({ selector, format: "block" })),
    ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
  ];
  return convert(html, { wordwrap: false, selectors, formatters: { link } });
}

/** Spaces keep the address apart from a full stop or another link after it. */
const link: FormatCallback = ({ children, attribs: { href = "" } = {} }, walk, builder) => {
  if (children.length !== 1 || children[0]?.data?.trim() !== href) walk(children, builder);
  builder.addInline(` ${href} `);
};
