// Making and revoking keys.

import { call } from "./api.js";
import { button, card, div, field, form, h, note, select } from "./dom.js";

/** @typedef {{id: string, role: string, collection: string | null, label: string | null, created_at: string}} Key */

/** @param {import("./api.js").Context} context */
export async function keys({ collection }) {
  const role = select([["match", "match: decisions only"], ["write", "write: also enroll and read"], ["admin", "admin: everything"]]);
  const reach = select([[collection.name, `Only ${collection.name}`], ["", "Every collection"]]);
  const [label, list, secret] = [h("input"), h("ul"), h("div", { className: "stack", ariaLive: "polite" })];

  /** @param {Key} key */
  function row(key) {
    const name = key.label ?? key.id;
    const revoke = async () => confirm(`Revoke ${name}? It stops working at once.`) && call("DELETE", `keys/${key.id}`).then(load);
    const facts = `${key.role} · ${key.collection ?? "every collection"} · made ${key.created_at.slice(0, 10)}`;
    return h("li", {}, div("", note(name, ""), note(facts)), button("Revoke", revoke, `Revoke ${name}`));
  }

  async function load() {
    let page = await call("GET", "keys");
    const rows = page.keys.map(row);
    while (page.next_cursor) {
      page = await call("GET", `keys?cursor=${page.next_cursor}`);
      rows.push(...page.keys.map(row));
    }
    list.replaceChildren(...rows);
  }

  async function make() {
    const made = await call("POST", "keys", { role: role.value, collection: reach.value || null, label: label.value.trim() || null });
    secret.replaceChildren(note("Copy the key now. It is not shown again.", "yes"), h("code", {}, made.key));
    await load();
  }

  await load();
  return [
    card("New key", form("Make a key", make, field("Label", label), field("Role", role), field("Reach", reach)), secret),
    card("Keys", note("The admin key that the service started with is not listed."), list),
  ];
}
