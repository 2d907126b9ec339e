// Expectations on what the app has sent to the outside: requests to a stub, and mail.
import { plural } from "../../platform/text.ts";
import type { Mail } from "../../workspace/mailbox.ts";
import { holds, OPERATORS, squeeze, type ValueComparison, withDecoded } from "../compare.ts";
import { quote } from "../describe.ts";
import { StepFailure } from "../result.ts";
import type { Expect } from "../schema.ts";
import { compare } from "./compare-readings.ts";
import type { StepScope } from "./scope.ts";

const LISTED = 5;

export function expectReceived({ path = "", url, ...step }: Expect<"received">, scope: StepScope): void {
  const { sites } = scope.state;
  const all = url ? sites.received(url) : scope.app.stub.received(path).map((body) => [body]);
  const others = url && all.length === 0 ? sites.addresses.slice(-LISTED) : [];
  const elsewhere = others.length > 0 ? `, only at ${others.map((address) => quote(address)).join(", ")}` : "";
  const readings = all.map((texts) => texts.flatMap(withDecoded));
  compareSent(step, readings, scope, `the stub has had ${plural(all.length, "request")} there${elsewhere}`);
}

export function expectMail(step: Expect<"mail">, scope: StepScope): void {
  const all = scope.app.mailbox.since(scope.state.began);
  const listed = all.slice(-LISTED).map((mail) => `\n  ${describeMail(mail)}`);
  // A mail's lines are wrapped, and its prices hold spaces that do not break. Only a pattern needs the lines.
  const readingsOf = (text: string): string[] => ((step.matches ?? step.pick) ? [text] : [text, squeeze(text)]);
  const fitting = all.filter((mail) => fits(mail, step)).map(({ texts }) => texts.flatMap(readingsOf));
  const summary = `the app has sent ${plural(all.length, "mail")}${all.length > 0 ? ":" : " to $SMTP_URL"}`;
  compareSent(step, fitting, scope, summary + listed.join(""));
}

function fits({ to, subject, attachments }: Mail, wanted: Expect<"mail">): boolean {
  const plain = (text: string): string => squeeze(text).toLowerCase();
  const among = (texts: string[], one: string | undefined): boolean => !one || texts.map(plain).includes(plain(one));
  return (
    among(to, wanted.to) &&
    among(attachments, wanted.attachment) &&
    plain(subject).includes(plain(wanted.subject ?? ""))
  );
}

function describeMail({ to, subject, attachments }: Mail): string {
  return `to ${to.join(", ")}: ${quote(subject)}${attachments.length > 0 ? `, with ${attachments.join(", ")}` : ""}`;
}

/** A number is compared with how many there are. Anything else is compared with the readings of each, newest first. */
function compareSent(
  step: ValueComparison & { nth?: number },
  all: string[][],
  scope: StepScope,
  summary: string,
): void {
  const counts =
    !step.field && !step.pick && OPERATORS.some((name) => name !== "contains" && typeof step[name] === "number");
  const readings = counts
    ? [String(all.length)]
    : step.nth === undefined
      ? all.toReversed().flat()
      : (all.at(step.nth) ?? []);
  if (readings.length === 0 && !step.not) throw new StepFailure(summary);
  const agreeing = readings.filter((reading) => holds({ ...step, not: false }, [reading]));
  compare(step, [...agreeing, ...readings], scope, `; ${summary}`);
}
