import { join } from "node:path";
import { expect, test } from "vitest";
import { gatherPictures } from "../../src/operations/request-pictures.ts";
import { scratch } from "../support/scratch.ts";
import { png } from "../support/stand-in-session.ts";

const PNG = Buffer.from(png(4, 4, 1));

/** The frame of a JPEG. Its EXIF data holds the end of a thumbnail, as a camera's does. */
function jpeg(orientation: number) {
  const exif = `ffe10020 457869660000 4d4d002a00000008 0001 011200030000000100 0${orientation} 0000 ffd9`;
  return Buffer.from(`ffd8 ${exif} ffc0000b080004000401011100 ffda0008010100003f00 1234 ffd9`.replace(/ /g, ""), "hex");
}

const named = (content: string | Uint8Array) => gatherPictures(scratch({ "Bild ü.PNG": content }), ["Bild ü.PNG"], []);

test("a picture is known by its content, and loses what a phone has put behind it", () => {
  for (const bytes of [PNG, jpeg(1)]) {
    const saved = Buffer.concat([bytes, Buffer.alloc(4e6, "a film")]);
    expect(named(saved)).toEqual({ pictures: [{ name: "Bild ü.PNG", bytes }], warnings: [] });
  }
  expect(named(jpeg(6))).toMatchObject({ pictures: [{}], warnings: [expect.stringContaining("turned")] });
});

test.each([
  ["RIFF\0\0\0\0WEBPVP8 ", "its format is WebP"],
  ["GIF89a", "its format is GIF"],
  ["\0\0\0\x18ftypheic", "its format is HEIC"],
  ['<?xml version="1.0"?>\n<svg/>', "its format is SVG"],
  ["", "it is empty"],
  [PNG.subarray(0, -20), "it is not a whole PNG or JPEG"],
])("a file that cannot be shown is refused with its cause (%#)", (content, cause) => {
  expect(() => named(content)).toThrow(`--image Bild ü.PNG: ${cause}`);
});

test.each([
  ["![](a%20b.png) ![](<a b.png> 'A') ![](a b.png =300x)", "a b.png"],
  ["![][r]\n\n[r]:\n  a_b.png", "a_b.png"],
  ["![](a\\_b.png)", "a_b.png"],
  ["![[a b.png|300]]", "a b.png"],
  ['<img width=3\n src="a&amp;b.png">', "a&b.png"],
  ["![](/docs/a_b.png)", "a_b.png"],
  ["![](..\\docs\\a_b.png?raw=true)", "a_b.png"],
  ["<!-- ![](a_b.png) -->\n- x\n  ```\n  ![](a_b.png)\n  ```", undefined],
])("%j links to %j", (text, name) => {
  const dir = scratch({ "docs/a b.png": PNG, "docs/a_b.png": PNG, "docs/a&b.png": PNG });
  const { pictures, warnings } = gatherPictures(dir, [], [{ text, folder: join(dir, "docs") }]);
  expect([pictures[0]?.name, warnings]).toEqual([name, []]);
});

test("a picture that is linked by an address is not left out in silence", () => {
  const text = "![](https://github.com/user-attachments/assets/1f)\n\n[image1]: <data:image/png;base64,AAAA>";
  const dir = scratch();
  const { warnings } = gatherPictures(dir, [], [{ text, folder: dir }]);
  expect(warnings).toEqual(Array(2).fill(expect.stringContaining("Give its file with --image")));
});
