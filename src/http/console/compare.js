// Two faces and their b-strings, side by side.

import { call } from "./api.js";
import { card, div, gauge, h, note } from "./dom.js";
import { annotated, picker } from "./photo.js";

/** 48 rows of 40 bits. @param {string} caption @param {number[]} bytes @param {string} colour */
function bits(caption, bytes, colour) {
  const canvas = h("canvas", { width: 40, height: 48, role: "img", ariaLabel: caption });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.fillStyle = getComputedStyle(document.body).getPropertyValue(colour);
  for (let bit = 0; bit < 1920; bit++) {
    if (bytes[bit >> 3] & (0x80 >> bit % 8)) pen.fillRect(bit % 40, Math.floor(bit / 40), 1, 1);
  }
  return h("figure", {}, canvas, h("figcaption", {}, caption));
}

/** @param {import("./api.js").Context} context */
export function compare({ path }) {
  /** @type {Map<string, {photo: File, bytes: number[]}>} */
  const chosen = new Map();
  const result = h("div", { className: "stack", ariaLive: "polite" });

  async function show() {
    const [a, b, form] = [chosen.get("a"), chosen.get("b"), new FormData()];
    if (!a || !b) return;
    chosen.forEach(({ photo }, part) => form.set(part, photo));
    /** @type {import("./api.js").Comparison} */
    const { match, ...comparison } = await call("POST", `${path}/compare`, form);
    const differing = a.bytes.map((byte, index) => byte ^ b.bytes[index]);
    const strings = div("bits", bits("First", a.bytes, "--accent"), bits("Second", b.bytes, "--accent"), bits("Bits that differ", differing, "--warn"));
    result.append(card("Result", note(match ? "The same person" : "Not a match", match ? "yes" : "no"), gauge(comparison), strings));
  }

  /** @param {string} part @param {string} title */
  function side(part, title) {
    const preview = div("stack");
    const use = async (/** @type {File[]} */ [photo]) => {
      chosen.delete(part);
      [preview, result].forEach((place) => place.replaceChildren());
      /** @type {{faces: import("./api.js").Face[]}} */
      const { faces } = await call("POST", `${path}/encode`, photo);
      if (faces.length === 0) throw new Error("No face was found in this photo.");
      preview.append(await annotated(photo, faces.slice(0, 1)));
      chosen.set(part, { photo, bytes: [...atob(faces[0].template.bits)].map((byte) => byte.charCodeAt(0)) });
      await show();
    };
    return card(title, picker(`Drop the ${title.toLowerCase()} here, or choose it`, use), preview);
  }
  return [div("columns", side("a", "First photo"), side("b", "Second photo")), result];
}
