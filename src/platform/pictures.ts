// Pictures as cameras and editors save them.

/** By how a file begins, since its name may say otherwise. */
const OTHER_KINDS: [start: RegExp, name: string][] = [
  [/^RIFF....WEBP/s, "WebP"],
  [/^GIF8/, "GIF"],
  [/^....ftypavi/s, "AVIF"],
  [/^....ftyp(hei|mif)/s, "HEIC"],
  [/^%PDF/, "PDF"],
  [/^[^\0]*<svg\b/, "SVG"],
];
/** EXIF's orientation, in either byte order, with a value that turns or mirrors. */
const TURNED = /^(..)*?(0112000300000001000[2-8]|12010300010000000[2-8]00)/;
const JPEG = { start: 0xffd8, exif: 0xffe1, scan: 0xffda };

/** The name of its format, if that is a well-known one other than PNG and JPEG. */
export function otherKindOf(bytes: Buffer): string | undefined {
  return OTHER_KINDS.find(([start]) => start.test(bytes.toString("latin1", 0, 1000)))?.[1];
}

/** Without what follows the picture's end. Phones put a film or notes of their own there. */
export function withoutTrailer(bytes: Buffer): Buffer {
  const scan = segmentsOf(bytes).find(({ marker }) => marker === JPEG.scan);
  const mark = Buffer.from(scan ? "\xff\xd9" : "IEND\xaeB`\x82", "latin1");
  const end = bytes.indexOf(mark, scan?.at);
  return end < 0 ? bytes : bytes.subarray(0, end + mark.length);
}

/** Whether a JPEG is upright only for a viewer that reads its EXIF data. */
export function isStoredTurned(bytes: Buffer): boolean {
  const exif = segmentsOf(bytes).find(({ marker }) => marker === JPEG.exif);
  return exif !== undefined && TURNED.test(bytes.toString("hex", exif.at, exif.at + 400));
}

/** Those of a JPEG, up to the one that its pixels follow. */
function segmentsOf(bytes: Buffer): { marker: number; at: number }[] {
  const segments: { marker: number; at: number }[] = [];
  if (bytes.length < 2 || bytes.readUInt16BE(0) !== JPEG.start) return segments;
  for (let at = 2; at + 4 <= bytes.length && bytes[at] === 0xff; at += 2 + bytes.readUInt16BE(at + 2)) {
    segments.push({ marker: bytes.readUInt16BE(at), at });
    if (bytes.readUInt16BE(at) === JPEG.scan) break;
  }
  return segments;
}
