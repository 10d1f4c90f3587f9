// Browsing, renaming and deleting subjects.

import { Problem, call, subjectPath } from "./api.js";
import { button, card, counted, div, field, form, h, note } from "./dom.js";

/** @param {string} path The subject's. @param {string} old */
async function rename(path, old) {
  const name = prompt(`A new name for ${old}`, old);
  if (name === null) return;
  try {
    await call("PATCH", path, { name });
  } catch (error) {
    if (!(error instanceof Problem && error.code === "subject_exists")) throw error;
    if (confirm(`${name} exists already. Merge ${old} into that subject? This cannot be undone.`)) {
      await call("PATCH", path, { name, merge: true });
    }
  }
}

/** @param {import("./api.js").Context} context */
export async function subjects({ path }) {
  const [search, list, more] = [h("input", { type: "search" }), h("ul"), div("stack")];

  /** @param {{subject: string, faces: number, metadata: unknown}} subject */
  function row({ subject, faces, metadata }) {
    const own = subjectPath(path, subject);
    const remove = async () => confirm(`Delete ${subject} and ${counted(faces, "face")}?`) && call("DELETE", own);
    const thenReload = (/** @type {() => Promise<unknown>} */ action) => () => action().then(() => load()).then(() => search.focus());
    return h(
      "li",
      {},
      div("", note(subject, ""), note(counted(faces, "face") + (metadata === null ? "" : ` · ${JSON.stringify(metadata)}`))),
      button("Rename", thenReload(() => rename(own, subject)), `Rename ${subject}`),
      button("Delete", thenReload(remove), `Delete ${subject}`),
    );
  }

  async function load(cursor = "") {
    const page = await call("GET", `${path}/subjects?${new URLSearchParams({ search: search.value, cursor, limit: "50" })}`);
    list.replaceChildren(...(cursor ? list.children : []), ...page.subjects.map(row));
    more.replaceChildren(...(list.children.length > 0 ? [] : [note("No subjects were found.")]));
    if (page.next_cursor) more.append(div("row", button("Show more", () => load(page.next_cursor))));
  }

  await load();
  return [card("Subjects", form("Search", () => load(), field("Part of a name", search)), list, more)];
}
