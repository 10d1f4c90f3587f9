// A collection's settings, thresholds, mean face and duplicates, and making a new one.

import { call, collectionPath, request } from "./api.js";
import { button, card, counted, div, field, form, h, note, select } from "./dom.js";

/** @param {[string, string][]} facts */
const described = (facts) => h("dl", {}, ...facts.flatMap(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]));

/** @param {import("./api.js").Context} context */
async function meanFace({ collection, path }) {
  if (collection.engine !== "gabor") return note("Only a gabor collection's mean face can be drawn.");
  const src = URL.createObjectURL(await (await request("GET", `${path}/norm/image`)).blob());
  return h("img", { src, className: "mean-face", alt: "The mean face", onload: () => URL.revokeObjectURL(src) });
}

/** @param {string} path */
function duplicates(path) {
  const [list, status] = [h("ul"), h("p", { className: "quiet", role: "status" }, "Pairs of subjects whose faces match.")];
  async function search() {
    list.replaceChildren();
    // A page does a second's work. Leaving this view ends the search.
    for (let cursor = "0"; cursor && list.isConnected; ) {
      const page = await call("GET", `${path}/duplicates?cursor=${cursor}`);
      for (const { a, b, distance } of page.duplicates) list.append(h("li", {}, note(`${a} and ${b}`, ""), note(distance.toFixed(3))));
      cursor = page.next_cursor;
      status.textContent = `${counted(list.children.length, "pair")} found${cursor ? `, ${Math.floor(page.progress * 100)}% searched` : ""}.`;
    }
  }
  return card("Duplicates", status, list, div("row", button("Find duplicates", search)));
}

/** @param {Pick<import("./api.js").Context, "collections" | "open">} context */
export function newCollection({ collections, open }) {
  const name = h("input", { required: true });
  const engine = select([["", "The best installed"], ["gabor", "gabor"], ["neural", "neural"]]);
  const rate = select([["0.001", "1 in 1,000"], ["0.0001", "1 in 10,000"], ["0.00001", "1 in 100,000"]]);
  const make = async () => {
    if (collections.some((each) => each.name === name.value.trim())) throw new Error("A collection has this name already.");
    const made = await call("PUT", collectionPath(name.value), { engine: engine.value || undefined, false_accept_rate: Number(rate.value) });
    await open(made.name);
  };
  return card("New collection", form("Make it", make, field("Name", name), field("Engine", engine), field("Strangers accepted", rate)));
}

/** @param {import("./api.js").Context} context */
export async function collection(context) {
  const { name, engine, subjects, faces, norm, false_accept_rate: rate, thresholds } = context.collection;
  const shown = (/** @type {number | null} */ threshold) => threshold?.toFixed(3) ?? "none yet";
  const unusable = thresholds.unusable_evidence;
  const facts = described([
    ["Engine", engine],
    ["Holds", `${counted(subjects, "subject")}, ${counted(faces, "face")}`],
    ["Strangers accepted", `1 in ${Math.round(1 / rate).toLocaleString("en")}`],
    ["Typical threshold to verify", shown(thresholds.verify)],
    ["Typical threshold to identify", shown(thresholds.identify)],
    ["They rest on", thresholds.explanation + (unusable ? `. The collection's own evidence is unusable: ${unusable}` : "")],
  ]);
  const mean = card("Mean face", await meanFace(context), note(`Norm ${norm}. A b-string says where a face differs from it.`));
  return [div("columns", card(name, facts), mean), duplicates(context.path), newCollection(context)];
}
