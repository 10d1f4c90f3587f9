// Building the page. Text only ever becomes text nodes.

/** @typedef {Node | string} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...Child} children
 */
export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...Child} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, String(value)));
  element.append(...children);
  return element;
}

/** @param {string} selector */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
/** @param {string} className @param {...Child} children */
export const div = (className, ...children) => h("div", { className }, ...children);
/** @param {string} text @param {string} className */
export const note = (text, className = "quiet") => h("p", { className }, text);
/** @param {string} title @param {...Child} children */
export const card = (title, ...children) => h("section", { className: "card" }, h("h2", {}, title), ...children);
/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", {}, h("span", {}, label), control);
/** @param {[string, string][]} options Values and their labels. */
export const select = (options) => h("select", {}, ...options.map(([value, label]) => h("option", { value }, label)));
/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** Runs an action, and shows why if it fails. @param {() => unknown} action */
export async function attempt(action) {
  find("#problem").textContent = "";
  try {
    await action();
  } catch (error) {
    find("#problem").textContent = messageOf(error);
  }
}

/** @param {string} label @param {() => unknown} action @param {string} [name] For screen readers, if the label is not enough. */
export const button = (label, action, name) =>
  h("button", { type: "button", ariaLabel: name ?? null, onclick: () => attempt(action) }, label);

/** @param {string} label @param {() => unknown} action @param {...Child} fields */
export function form(label, action, ...fields) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    void attempt(action);
  };
  return h("form", { className: "row", onsubmit }, ...fields, h("button", { type: "submit" }, label));
}

/** @param {number | null} chance */
function howOftenStrangers(chance) {
  if (chance === null) return "";
  if (chance < 1e-9) return ". Strangers come this close less than once in a billion calls";
  return `. Strangers come this close in about 1 of ${Number((1 / chance).toPrecision(2)).toLocaleString("en", { maximumFractionDigits: 0 })} calls`;
}

/** A distance against its threshold. @param {Omit<import("./api.js").Comparison, "match">} comparison */
export function gauge({ distance, threshold, stranger_chance: chance }) {
  const across = (/** @type {number} */ value) => `${Math.min(100, (value / 0.6) * 100)}%`;
  const bar = { y: 7, height: 8, rx: 4 };
  const picture = svg(
    "svg",
    { class: "gauge", "aria-hidden": "true" },
    svg("rect", { ...bar, width: "100%" }),
    svg("rect", { ...bar, class: "accepted", width: across(threshold ?? 0) }),
    svg("circle", { cx: across(distance), cy: 11, r: 7 }),
  );
  const limit = threshold === null ? "no one is accepted yet" : `up to ${threshold.toFixed(3)} is a match`;
  return div("", picture, note(`Distance ${distance.toFixed(3)}; ${limit}${howOftenStrangers(chance)}`));
}
