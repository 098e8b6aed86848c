// Where the site is, and how its files are fetched.

export const SITE = new URL("../", /** @type {HTMLScriptElement} */ (document.currentScript).src);
const RUNTIME = new URL("runner/", SITE);

// Its message is for the reader.
export class Trouble extends Error {}

// A promise that is made once, and again if it failed.
export function kept(make) {
  let promise;
  return () =>
    (promise ??= make().catch((error) => {
      promise = undefined;
      throw error;
    }));
}

export async function download(name, onbytes = (_count) => {}) {
  const address = new URL(name, RUNTIME);
  try {
    const response = await fetch(address);
    if (!response.ok) throw new Error(`status ${response.status}`);
    const transform = (bytes, stream) => {
      onbytes(bytes.length);
      stream.enqueue(bytes);
    };
    return await new Response(response.body.pipeThrough(new TransformStream({ transform }))).blob();
  } catch {
    const file = address.pathname.split("/").at(-1);
    throw new Trouble(
      `${file} could not be downloaded from ${address.host}. Check your connection, and try again.`,
    );
  }
}

export const manifest = kept(async () => JSON.parse(await (await download("runtime.json")).text()));
