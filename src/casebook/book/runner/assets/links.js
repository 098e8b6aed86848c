// A program in a link's fragment, which a browser sends to no server: deflated JSON, in base64url.

import { SITE, Trouble } from "./site.js";
import { isRecord, text } from "./values.js";

const LINK = "#program-1-";
export const MOST_SOURCE = 1_000_000;
const MOST_JSON = 2 * MOST_SOURCE;
const MOST_LINK = 1_000_000; // Firefox opens no address of more than a mebibyte

export async function linkTo(program) {
  const json = new Blob([JSON.stringify(program)]);
  const deflated = json.stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(deflated).arrayBuffer());
  const code = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  if (json.size > MOST_JSON || code.length > MOST_LINK)
    throw new Trouble("This program is too large for a link. Download it, and send the file.");
  return (
    new URL("chapters/playground.html", SITE) +
    LINK +
    code.replace(/[+/=]/g, (sign) => ({ "+": "-", "/": "_", "=": "" })[sign])
  );
}

export async function fromLink(fragment) {
  try {
    if (!fragment.startsWith(LINK)) throw new Error();
    const bytes = Uint8Array.from(
      atob(fragment.slice(LINK.length).replaceAll("-", "+").replaceAll("_", "/")),
      (sign) => sign.charCodeAt(0),
    );
    let size = 0;
    const transform = (part, stream) =>
      (size += part.length) > MOST_JSON ? stream.error() : stream.enqueue(part);
    const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    const { name, source, options } = await new Response(
      inflated.pipeThrough(new TransformStream({ transform })),
    ).json();
    if (typeof source !== "string") throw new Error();
    return { name: fileName(name), source, options: isRecord(options) ? options : {} };
  } catch {
    throw new Trouble(
      "This link's program cannot be read. The link may have been cut short, or made by a later version of the book.",
    );
  }
}

export const fileName = (name) =>
  `${
    text(name)
      .replace(/\.py$/, "")
      .replace(/[^\p{L}\p{N}_-]/gu, "_")
      .slice(0, 80) || "program"
  }.py`;
