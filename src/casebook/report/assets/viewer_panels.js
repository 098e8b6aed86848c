// The trace viewer's pictures, and its names for threads and slots.

import { LANES } from "./picture/cells.js";

export const OPERATIONS = ["read", "write", "atomic"];
const WHOLE_BUFFER = 128;
const MOST_SLOTS = 256;
const MOST_LINES = 32;
const MOST_CELLS = 1024;

export const ascending = (numbers) => [...new Set(numbers)].sort((a, b) => a - b);
export const distinct = (accesses, field) =>
  ascending(accesses.map((access) => access[field]).filter((n) => n !== null));
export const upTo = (length) => Array.from({ length }, (_, at) => at);
const product = (sizes) => sizes.reduce((a, b) => a * b, 1);

export function grouped(accesses, field) {
  const groups = new Map();
  for (const access of accesses) {
    if (!groups.has(access[field])) groups.set(access[field], []);
    groups.get(access[field]).push(access);
  }
  return groups;
}

export function roleOf(accesses = []) {
  const seen = new Set(accesses.map((access) => (access.fault ? "fault" : OPERATIONS[access.operation])));
  return (
    ["fault", "atomic"].find((name) => seen.has(name)) ?? (seen.size > 1 ? "both" : ([...seen][0] ?? "idle"))
  );
}

// The fastest axis comes first. The last one takes whatever is left, even if that is outside it.
function unflattened(number, sizes) {
  return sizes.map((size, axis) => {
    const rest = Math.floor(number / product(sizes.slice(0, axis)));
    return axis === sizes.length - 1 ? rest : ((rest % size) + size) % size;
  });
}

// Null unless there is a whole number for each of the first axes, and each is within its axis.
export function flattened(parts, sizes) {
  const fits = (part, axis) => Number.isInteger(part) && part >= 0 && part < sizes[axis];
  return parts.every(fits)
    ? parts.reduce((sum, part, axis) => sum + part * product(sizes.slice(0, axis)), 0)
    : null;
}

export const numbersIn = (text) =>
  text
    .split(/[\s,()[\]]+/)
    .filter(Boolean)
    .map(Number);

// As a finding spells a thread or a block.
export function placeName(number, sizes) {
  const [x, y, z] = unflattened(number, sizes);
  return z ? `(${x}, ${y}, ${z})` : y ? `(${x}, ${y})` : String(x);
}

// A buffer as one launch knows it.
export class Slots {
  id = 0;
  shape = [];

  constructor(buffer, launch, accesses) {
    Object.assign(this, buffer);
    const parameters = launch.arguments.filter(([, id]) => id === buffer.id).map(([name]) => name);
    this.names = parameters.length ? parameters : [buffer.name];
    this.name = this.names[0];
    // A parameter may be a view, or in Fortran's order. Its accesses show how it counts its items.
    this.spelt = accesses.filter((access) => access.name === this.name && access.subscript);
    const sound = this.spelt.filter(
      (access) => access.fault !== "out-of-bounds" && !access.subscript.includes("-"),
    );
    this.spellings = new Map(sound.map((access) => [access.index, access.subscript]));
    const firstIsFastest = ([index, subscript]) => unflattened(index, buffer.shape).join(", ") === subscript;
    const lastIsFastest = ([index, subscript]) =>
      unflattened(index, buffer.shape.toReversed()).reverse().join(", ") === subscript;
    const usual = [...this.spellings].every(lastIsFastest);
    this.fortran = !usual && [...this.spellings].every(firstIsFastest);
    this.view = !usual && !this.fortran;
    if (this.view)
      this.spellings = new Map([
        ...this.spelt.map((access) => [access.index, access.subscript]),
        ...this.spellings,
      ]);
    this.sizes = buffer.shape.length > 1 && buffer.size ? this.inOrder(buffer.shape) : [buffer.size];
  }

  // From the source's order of axes to fastest first, or back.
  inOrder(axes) {
    return this.fortran ? axes : axes.toReversed();
  }

  subscript(index) {
    return this.spellings.get(index) ?? this.inOrder(unflattened(index, this.sizes)).join(", ");
  }

  label(index) {
    const unnamed = this.view && !this.spellings.has(index);
    return `${unnamed ? `(the array behind ${this.name})` : this.name}[${this.subscript(index)}]`;
  }

  find(parts) {
    const written = this.spelt.find((access) => access.subscript === parts.join(", "));
    if (written || this.view || parts.length !== this.sizes.length) return written?.index ?? null;
    const axes = this.inOrder(parts).map((part, axis) => (part < 0 ? part + this.sizes[axis] : part));
    return flattened(axes, this.sizes);
  }
}

const cellsPanel = (more) => ({
  type: "Cells",
  columns: LANES,
  tallest: 18,
  ticks: true,
  labels: [],
  indices: [],
  spans: [],
  rows: [],
  ...more,
});

export function threadsPanel(sizes, accesses, faulty, picked, pick) {
  const groups = grouped(accesses, "thread"),
    threads = upTo(product(sizes));
  const [across, down, deep] = sizes,
    lines = down * deep,
    byPlace = lines > 1 && lines <= MOST_LINES;
  const lineName = (line) => (deep > 1 ? `y ${line % down}, z ${Math.floor(line / down)}` : `y ${line}`);
  return cellsPanel({
    title: `Threads${byPlace ? ", x across" : ""} (click one)`,
    columns: byPlace ? across : LANES,
    picked,
    pick,
    rows: byPlace
      ? upTo(lines).map(lineName)
      : upTo(Math.ceil(threads.length / LANES)).map((warp) => `warp ${warp}`),
    roles: threads.map((thread) => (faulty.includes(thread) ? "fault" : roleOf(groups.get(thread)))),
    tips: threads.map(
      (thread) =>
        `thread ${placeName(thread, sizes)}: lane ${thread % LANES} of warp ${Math.floor(thread / LANES)}`,
    ),
  });
}

// Each of these lays out as many of the `wanted` slots as it has room for, the earliest first.
function inALine(wanted) {
  const drawn = ascending(wanted.slice(0, MOST_SLOTS));
  return {
    indices: drawn.flatMap((index, at) => (at && index > drawn[at - 1] + 1 ? [null, index] : [index])),
  };
}

function inRows(wanted, slots) {
  const [width] = slots.sizes,
    lines = new Set(),
    heads = new Set();
  for (const index of wanted) {
    const [head, line] = unflattened(index, [width, Infinity]);
    const down = lines.size + Number(!lines.has(line)),
      across = heads.size + Number(!heads.has(head));
    if (down > MOST_LINES || across > WHOLE_BUFFER || down * across > MOST_CELLS) continue;
    lines.add(line);
    heads.add(head);
  }
  const lineName = (line) =>
    `[${slots.inOrder([":", ...unflattened(line, slots.sizes.slice(1))]).join(", ")}]`;
  const [down, across] = [ascending(lines), ascending(heads)];
  const indices = down.flatMap((line) => across.map((head) => line * width + head));
  return { indices, columns: across.length, heads: across, rows: down.map(lineName) };
}

export function bufferPanel(slots, touched, shown, picked, pick) {
  const { names, space, size, shape, dtype, sizes } = slots,
    groups = grouped(shown, "index");
  const whole = size <= WHOLE_BUFFER ? upTo(size) : [],
    faulty = distinct(
      shown.filter((access) => access.fault),
      "index",
    );
  const wanted = [
    ...new Set([
      ...(picked === undefined ? [] : [picked]),
      ...faulty,
      ...groups.keys(),
      ...whole,
      ...distinct(touched, "index"),
    ]),
  ];
  const layout = sizes.length > 1 ? inRows(wanted, slots) : inALine(wanted),
    drawn = new Set(layout.indices);
  const part = !wanted.every((index) => drawn.has(index))
    ? ", some of the slots touched"
    : whole.length
      ? ""
      : ", the slots touched";
  const role = (i) =>
    i === null ? "blank" : !groups.has(i) && (i < 0 || i >= size) ? "slack" : roleOf(groups.get(i));
  return cellsPanel({
    title: `${names.join(" and ")}: ${slots.view ? "a view of " : ""}${shape.join(" × ")} ${dtype}, ${space}${part}`,
    ...layout,
    picked,
    pick,
    roles: layout.indices.map(role),
    tips: layout.indices.map((index) => slots.label(index)),
  });
}
