// The page's one Python. It runs in a worker of a sandboxed frame, with no origin and no network,
// so a program can reach neither this page nor its storage. What it sends back is only ever text.

import { html } from "../../../report/assets/dom.js";
import { download, kept, manifest, Trouble } from "./site.js";
import { isRecord, list, parsed, text } from "./values.js";

export const MOST_PRINTED = 50_000;
const MOST_REPLY = 30_000_000;
const MOST_SILENT_SECONDS = 30;

// A frame with no origin. Once it has loaded, it is sent the message and the ports.
export function sandbox(source, attributes, message, ports, transfer = []) {
  const frame = html("iframe", { sandbox: "allow-scripts", ...attributes });
  frame.addEventListener(
    "load",
    () => frame.contentWindow.postMessage(message, "*", [...ports, ...transfer]),
    { once: true },
  );
  frame.srcdoc = source;
  return frame;
}

class Python {
  job = null; // what ask() was given, with its promise's resolve and reject
  worker = null;

  files = kept(async () => {
    const { files, bytes } = await manifest();
    let received = 0;
    const count = (more) => {
      received += more;
      this.job?.progress(
        `Downloading Python, once: ${(received / 1e6).toFixed(0)} MB`,
        bytes ? received / bytes : null,
      );
    };
    const all = await Promise.allSettled(
      Object.entries(files).map(async ([name, address]) => [name, await download(address, count)]),
    );
    const failed = all.find((one) => one.status === "rejected");
    if (failed) throw failed.reason;
    return Object.fromEntries(all.filter((one) => one.status === "fulfilled").map(({ value }) => value));
  });

  // Resolves to the reply, whose `trace` is a promise. There is one job at a time, so this stops any other.
  // With `seconds`, a job that runs for longer is stopped, and `late` says why.
  ask(request, { progress, printed, seconds = 0, late = "" }) {
    if (this.job) this.stop("Stopped, since you started something else on this page.");
    return new Promise((resolve, reject) => {
      this.job = { request, progress, printed, seconds, late, resolve, reject, messages: 0 };
      if (this.worker?.ready) return this.begin();
      progress("Starting Python", null);
      if (!this.worker) this.start();
    });
  }

  // A busy Python is replaced at once, to be ready for the next Run. One that is starting goes on.
  stop(why) {
    if (this.worker?.ready) this.renew();
    this.finish()?.reject(new Trouble(why));
  }

  renew() {
    this.discard();
    this.start();
  }

  fail(why) {
    this.discard();
    this.finish()?.reject(new Trouble(why));
  }

  finish() {
    const { job } = this;
    this.job = null;
    clearTimeout(job?.timer);
    return job;
  }

  discard() {
    const { frame, channels = [], timer, traced } = this.worker ?? {};
    traced?.("");
    clearInterval(timer);
    for (const channel of channels) channel.port1.close();
    frame?.remove(); // which ends its worker, whatever that is doing
    this.worker = null;
  }

  async start() {
    const talk = new MessageChannel(),
      pulse = new MessageChannel();
    const worker = (this.worker = {
      channels: [talk, pulse],
      port: talk.port1,
      silent: 0,
      frame: null,
      timer: 0,
    });
    try {
      const files = await this.files();
      this.job?.progress("Starting Python", null);
      const buffers = await Promise.all(Object.values(files).map((blob) => blob.arrayBuffer()));
      const named = Object.fromEntries(Object.keys(files).map((name, at) => [name, buffers[at]]));
      // Unseen but not hidden: a browser slows down the process of a hidden frame.
      const unseen = {
        style: "position: fixed; top: 0; width: 1px; height: 1px; border: 0",
        inert: "",
        title: "Python",
      };
      worker.frame = sandbox(
        await files["host.html"].text(),
        unseen,
        named,
        [talk.port2, pulse.port2],
        buffers,
      );
    } catch (error) {
      return this.fail(error.message);
    }
    talk.port1.onmessage = ({ data }) => this.worker === worker && this.receive(data);
    pulse.port1.onmessage = ({ data }) =>
      data ? this.fail(`Python stopped: ${text(data)}`) : (worker.silent = 0);
    // A frame that the browser has ended says nothing of it.
    worker.timer = setInterval(() => {
      pulse.port1.postMessage("");
      if (++worker.silent > MOST_SILENT_SECONDS)
        this.fail("The browser ended Python, most likely for want of memory.");
    }, 1000);
    document.body.append(worker.frame);
  }

  begin() {
    const { seconds, late } = this.job;
    if (seconds)
      this.job.timer = setTimeout(
        () => this.stop(late || `Stopped after ${seconds} seconds.`),
        seconds * 1000,
      );
    this.job.progress("Running", null);
    this.worker.port.postMessage({ request: JSON.stringify(this.job.request), mostPrinted: MOST_PRINTED });
  }

  receive(message) {
    const [kind, body] = Array.isArray(message) ? message : [],
      { job, worker } = this;
    const nonsense = () => this.fail("The program interfered with the checker, so it was stopped.");
    if (typeof body !== "string") return nonsense();
    if (kind === "trace" && worker.traced) {
      worker.traced(body.length > MOST_REPLY ? "" : body);
      worker.traced = null;
      return worker.spent && this.renew();
    }
    if (worker.spent) return this.renew();
    if (kind === "failed")
      return this.fail(`Python ${worker.ready ? "stopped" : "could not start"}: ${text(body)}`);
    if (kind === "ready" && !worker.ready) {
      worker.ready = true;
      return job && this.begin();
    }
    if (!job || ++job.messages > 2 * MOST_PRINTED) return nonsense();
    if (kind === "printed") return job.printed(body);
    if (kind === "progress") {
      const [report, fraction] = list(parsed(body));
      return job.progress(text(report, 200), Number.isFinite(fraction) ? fraction : null);
    }
    if (body.length > MOST_REPLY) return this.fail("The result is too large to show. Try a smaller input.");
    const reply = kind === "reply" && parsed(body);
    if (!isRecord(reply)) return nonsense();
    const trace = new Promise((resolve) => (worker.traced = resolve));
    // It still has the trace to send, and is replaced after that.
    if (reply.restart) Object.assign(worker, { ready: false, spent: true });
    this.finish().resolve({ ...reply, trace });
  }
}

export const python = new Python();
