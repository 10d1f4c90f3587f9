// Identify, or verify against one subject.

import { call, subjectPath } from "./api.js";
import { card, div, field, gauge, h, note } from "./dom.js";
import { annotated, picker } from "./photo.js";

/** @typedef {{label: string, match: boolean, details: Node[]}} Answer */

/** @param {string} path @param {File} photo @returns {Promise<Answer[]>} */
async function identify(path, photo) {
  /** @type {{faces: {match: boolean, subject: string | null, threshold: number | null, candidates: {subject: string, distance: number, stranger_chance: number | null}[]}[]}} */
  const { faces } = await call("POST", `${path}/identify?limit=1`, photo);
  return faces.map(({ match, subject, threshold, candidates: [nearest] }) => ({
    label: subject ?? "Unknown",
    match,
    details: nearest
      ? [...(match ? [] : [note(`The nearest subject is ${nearest.subject}.`)]), gauge({ ...nearest, threshold })]
      : [note("No one is enrolled yet.")],
  }));
}

/** @param {string} path @param {string} name @param {File} photo @returns {Promise<Answer[]>} */
async function verify(path, name, photo) {
  /** @type {import("./api.js").Comparison} */
  const { match, ...comparison } = await call("POST", `${subjectPath(path, name)}/verify`, photo);
  return [{ label: match ? name : `Not ${name}`, match, details: [gauge(comparison)] }];
}

/** @param {import("./api.js").Context} context */
export function recognise({ path }) {
  const name = h("input", { placeholder: "Leave empty to ask who it is" });
  const result = h("div", { className: "stack", ariaLive: "polite" });
  const use = async (/** @type {File[]} */ [photo]) => {
    result.replaceChildren();
    /** @type {[Answer[], {faces: import("./api.js").Face[]}]} */
    const [answers, { faces }] = await Promise.all([
      name.value.trim() ? verify(path, name.value, photo) : identify(path, photo),
      call("POST", `${path}/encode`, photo),
    ]);
    const verdicts = answers.map(({ label, match, details }) => div("", note(label, match ? "yes" : "no"), ...details));
    const picture = await annotated(photo, faces.map((face, index) => ({ ...face, ...answers[index] })));
    result.replaceChildren(card(faces.length > 0 ? "Result" : "No face was found", ...verdicts, picture));
  };
  const ask = card("Who is this?", picker("Drop a photo here, or choose one", use), field("Verify against this subject", name));
  return [div("columns", div("stack", ask), result)];
}
