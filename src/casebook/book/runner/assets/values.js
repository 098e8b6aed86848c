// For values from storage, a link or the worker, which may be anything.

export const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
export const text = (value, most = 4000) =>
  typeof value !== "string" ? "" : value.length > most ? `${value.slice(0, most)}…` : value;
export const list = (value, most) => (Array.isArray(value) ? value.slice(0, most) : []);

export function parsed(json) {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

// Stored keys hold these, so it must never change.
export const digest = (words) =>
  [...words].reduce((sum, sign) => (Math.imul(sum, 31) + sign.charCodeAt(0)) >>> 0, 0);
