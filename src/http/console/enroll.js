// Enrolling photos.

import { call, subjectPath } from "./api.js";
import { card, div, field, h, messageOf, note } from "./dom.js";
import { picker } from "./photo.js";

/** @param {import("./api.js").Context} context */
export function enroll({ path }) {
  const [name, log] = [h("input", { autocomplete: "off" }), h("ul", { ariaLive: "polite" })];
  const use = async (/** @type {File[]} */ photos) => {
    const faces = `${subjectPath(path, name.value)}/faces`;
    for (const photo of photos) {
      const outcome = await call("POST", faces, photo).then(
        (face) => note(face.new ? `Enrolled as ${face.subject}` : `${face.subject} has this photo already`, "yes"),
        (error) => note(messageOf(error), "no"),
      );
      log.prepend(h("li", {}, note(photo.name), outcome));
    }
  };
  const advice = note("One person per photo, from the front. The photos themselves are not kept.");
  const form = card("Enroll a person", field("Name", name), picker("Drop photos here, or choose some", use, true));
  return [div("columns", form, card("Photos", advice, log))];
}
