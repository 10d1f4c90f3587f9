// Signing in, choosing a collection, and showing the page that the address names.

import { Problem, call, collectionPath } from "./api.js";
import { collection, newCollection } from "./collection.js";
import { compare } from "./compare.js";
import { attempt, button, card, div, field, find, form, h, note, select } from "./dom.js";
import { enroll } from "./enroll.js";
import { keys } from "./keys.js";
import { stopCameras } from "./photo.js";
import { recognise } from "./recognise.js";
import { subjects } from "./subjects.js";

/** @type {Record<string, (context: import("./api.js").Context) => Node[] | Promise<Node[]>>} */
const PAGES = { Recognise: recognise, Enroll: enroll, Compare: compare, Subjects: subjects, Collection: collection, Keys: keys };

function signOut() {
  stopCameras();
  sessionStorage.clear();
  const key = h("input", { type: "password", required: true, autocomplete: "off" });
  const signIn = () => {
    sessionStorage.setItem("key", key.value.trim());
    return show();
  };
  const advice = note("Use an admin or write key. The service printed where its admin key is when it started.");
  [find("nav"), find("#session")].forEach((place) => place.replaceChildren());
  find("main").replaceChildren(div("narrow", card("Sign in", advice, form("Sign in", signIn, field("Key", key)))));
  key.focus();
}

/** @param {string} name */
function open(name) {
  sessionStorage.setItem("collection", name);
  return show();
}

/** @returns {Promise<import("./api.js").Collection[]>} */
async function readableCollections() {
  try {
    return (await call("GET", "collections")).collections;
  } catch (error) {
    if (error instanceof Problem && ["unauthorized", "forbidden"].includes(error.code)) signOut();
    throw error;
  }
}

async function show() {
  stopCameras();
  // An empty page meanwhile, so that nothing is done to the collection that was just left.
  const page = div("stack");
  if (find("nav").children.length > 0) find("main").replaceChildren();
  const collections = await readableCollections();
  find("main").replaceChildren(page);
  const current = collections.find(({ name }) => name === (sessionStorage.getItem("collection") ?? "default")) ?? collections[0];
  if (!current) return page.append(newCollection({ collections, open }));

  const title = Object.keys(PAGES).find((name) => location.hash === `#${name.toLowerCase()}`) ?? "Recognise";
  const chooser = Object.assign(select(collections.map(({ name }) => [name, name])), { value: current.name });
  chooser.onchange = () => attempt(() => open(chooser.value).then(() => find("#session select").focus()));
  const link = (/** @type {string} */ name) => h("a", { href: `#${name.toLowerCase()}`, ariaCurrent: name === title ? "page" : null }, name);
  find("#session").replaceChildren(field("Collection", chooser), button("Sign out", signOut));
  find("nav").replaceChildren(...Object.keys(PAGES).map(link));
  if (current.engine_notice) page.append(card("This collection's engine is gabor", note(current.engine_notice.replaceAll("`", ""))));
  page.append(...(await PAGES[title]({ collection: current, collections, path: collectionPath(current.name), open })));
}

window.onhashchange = () => attempt(() => show().then(() => find("nav [aria-current]").focus()));
if (sessionStorage.getItem("key")) void attempt(show);
else signOut();
