import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, extname, join, resolve } from "node:path";
import { encode } from "fast-png";
import { isInside } from "../../platform/paths.ts";
import { StepFailure } from "../result.ts";
import type { GivenFile } from "../steps.ts";

type UploadFile = { name: string; data: Buffer };

const MAX_FIXTURE_BYTES = 100e6;

const TYPES: Record<string, string> = {
  ".csv": "text/csv",
  ".gif": "image/gif",
  ".jpeg": "image/jpeg",
  ".jpg": "image/jpeg",
  ".json": "application/json",
  ".md": "text/markdown",
  ".pdf": "application/pdf",
  ".png": "image/png",
  ".svg": "image/svg+xml",
  ".txt": "text/plain",
  ".webp": "image/webp",
};

const PDF = `%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 200 200]>> endobj
trailer <</Root 1 0 R>>
%%EOF
`;

/** The file that an `upload` step gives to the page. */
export function fileOf({ name, content = "", fixture, bytes = 0 }: GivenFile, dir: string): UploadFile {
  const file = fixture ? (projectFile(fixture, dir) ?? sample(fixture)) : { name: "file", data: Buffer.from(content) };
  const padding = Buffer.alloc(Math.max(0, bytes - file.data.length), " ");
  return { name: basename(name ?? "").replace(/^\.+$/, "") || file.name, data: Buffer.concat([file.data, padding]) };
}

export function mediaTypeOf(name: string): string {
  return TYPES[extname(name).toLowerCase()] ?? "";
}

function projectFile(fixture: string, dir: string): UploadFile | undefined {
  const path = [dir, join(dir, ".lha", "fixtures"), join(dir, "fixtures")]
    .map((folder) => resolve(folder, fixture))
    .find((candidate) => statSync(candidate, { throwIfNoEntry: false })?.isFile());
  if (!path) return undefined;
  if (!isInside(realpathSync(dir), realpathSync(path)))
    throw new StepFailure(`the fixture ${fixture} is outside the project`);
  if (statSync(path).size > MAX_FIXTURE_BYTES) throw new StepFailure(`the fixture ${fixture} is over 100 MB`);
  return { name: basename(path), data: readFileSync(path) };
}

function sample(kind: string): UploadFile {
  if (kind === "pdf") return { name: "document.pdf", data: Buffer.from(PDF) };
  if (kind !== "png" && kind !== "image") {
    throw new StepFailure(`the fixture ${kind} is not a file of the project, nor "png" or "pdf"`);
  }
  const [width, height] = [256, 160];
  const data = new Uint8Array(width * height * 3).map((_, at) => [(at / 3) % width, at / 3 / width, 200][at % 3] ?? 0);
  return { name: "image.png", data: Buffer.from(encode({ width, height, data, channels: 3 })) };
}
