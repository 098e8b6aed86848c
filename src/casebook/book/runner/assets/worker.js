// Starts Python from the bytes that the page hands over, and passes it the page's requests.

const HOME = "https://runtime.invalid/"; // never contacted: fetch, below, answers for it

function asModule(bytes) {
  return import(`data:text/javascript;charset=utf-8,${encodeURIComponent(new TextDecoder().decode(bytes))}`);
}

async function start(files) {
  const { fetch } = globalThis,
    headers = { "Content-Type": "application/wasm" };
  globalThis.fetch = async (address) => new Response(files[String(address).slice(HOME.length)], { headers });
  const [{ loadPyodide }, engine] = await Promise.all([
    asModule(files["pyodide.mjs"]),
    asModule(files["pyodide.asm.mjs"]),
  ]);
  const { info } = JSON.parse(new TextDecoder().decode(files["pyodide-lock.json"]));
  const python = await loadPyodide({
    indexURL: HOME,
    packageBaseUrl: HOME,
    createPyodideModule: engine.default,
    lockFileContents: { info, packages: {} },
    stdin: () => null,
    env: { PYTHONDONTWRITEBYTECODE: "1" },
  });
  globalThis.fetch = fetch;
  const extractDir = python.runPython("import site; site.getsitepackages()[0]");
  for (const name of ["numpy.zip", "casebook.zip"]) python.unpackArchive(files[name], "zip", { extractDir });
  return python;
}

globalThis.onmessage = async ({ data: files, ports: [port] }) => {
  const send = (kind, text = "") => port.postMessage([kind, text]);
  const fail = (error) =>
    send(
      "failed",
      String(error?.message ?? error)
        .trim()
        .split("\n")
        .at(-1),
    );
  try {
    const python = await start(files),
      decoder = new TextDecoder();
    const { respond } = python.pyimport("casebook.book.runner.worker");
    let room = 0;
    python.setStdout({
      write(bytes) {
        if (room >= 0) {
          const text = decoder.decode(bytes, { stream: true }).slice(0, room + 1);
          room -= text.length;
          send("printed", text);
        }
        return bytes.length;
      },
    });
    port.onmessage = ({ data }) => {
      room = data.mostPrinted;
      try {
        const answer = respond(data.request, (report) => send("progress", report)),
          trace = answer.get(1);
        send("reply", answer.get(0));
        send("trace", trace());
        for (const proxy of [answer, trace]) proxy.destroy();
      } catch (error) {
        fail(error);
      }
    };
    send("ready");
  } catch (error) {
    fail(error);
  }
};
