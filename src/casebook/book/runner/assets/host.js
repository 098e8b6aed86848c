// The sandboxed frame that owns the worker. It has no origin, and nor has its worker.
addEventListener("message", ({ source, data: files, ports: [port, pulse] }) => {
  if (source !== parent) return;
  const code = new TextDecoder().decode(files["worker.js"]);
  const worker = new Worker(`data:text/javascript;charset=utf-8,${encodeURIComponent(code)}`, {
    type: "module",
  });
  worker.onerror = (event) => pulse.postMessage(event.message || "its worker did not start");
  worker.postMessage(files, [port, ...Object.values(files)]);
  pulse.onmessage = () => pulse.postMessage("");
});
