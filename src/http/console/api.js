// The public API, with the key of this browser tab.

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {{box: Box, landmarks: [number, number][], template: {bits: string}}} Face
 * @typedef {{match: boolean, distance: number, threshold: number | null, stranger_chance: number | null}} Comparison
 * @typedef {{verify: number | null, identify: number | null, explanation: string,
 *   unusable_evidence: string | null}} Thresholds
 * @typedef {{name: string, engine: string, engine_notice: string | null, subjects: number, faces: number, norm: number,
 *   false_accept_rate: number, thresholds: Thresholds}} Collection
 * @typedef {{collection: Collection, collections: Collection[], path: string,
 *   open: (name: string) => Promise<void>}} Context
 */

export class Problem extends Error {
  /** @param {{code: string, detail: string}} problem */
  constructor({ code, detail }) {
    super(detail.charAt(0).toUpperCase() + detail.slice(1));
    this.code = code;
  }
}

/** @param {string} method @param {string} path Under /v1. @param {object} [body] A file, or JSON. */
export async function request(method, path, body) {
  const response = await fetch(`v1/${path}`, {
    method,
    headers: { Authorization: `Bearer ${sessionStorage.getItem("key")}` },
    body: body instanceof Blob || body instanceof FormData ? body : body && JSON.stringify(body),
  });
  if (!response.ok) throw new Problem(await response.json());
  return response;
}

/** @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>} */
export async function call(method, path, body) {
  const response = await request(method, path, body);
  return response.status === 204 ? null : response.json();
}

/** @param {string} name */
function segment(name) {
  // A browser would drop these from the address, and call the route above instead.
  if (["", ".", ".."].includes(name.trim())) throw new Error("Type a name first.");
  return encodeURIComponent(name);
}

/** @param {string} name */
export const collectionPath = (name) => `collections/${segment(name)}`;
/** @param {string} path The collection's. @param {string} name */
export const subjectPath = (path, name) => `${path}/subjects/${segment(name)}`;
