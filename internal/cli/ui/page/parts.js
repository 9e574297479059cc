// @ts-check
import {currentView, link, opening} from "./address.js";
import {element, keyed} from "./dom.js";
import {flagsOf, keyOf, signs} from "./model.js";

/** @import {Child} from "./dom.js" */
/** @import {Entry, Standing, State} from "./model.js" */

/** @param {State} state @param {string} [text] @returns {HTMLElement} */
export const badge = (state, text) => element("span", `state ${state}`, `${signs[state]} ${text ?? state}`);

/** @param {Entry} entry @returns {HTMLElement[]} */
export const flags = (entry) => flagsOf(entry).map((flag) => keyed(flag, element("span", "flag", flag)));

/** @param {Entry} entry @returns {HTMLElement} */
export const title = (entry) => opening(keyOf(entry), "", "title", element("small", "quiet", entry.kind), keyOf({...entry, kind: ""}));

/** @param {Entry} owner @param {Standing} standing @param {string} text @returns {HTMLElement} */
export function chip(owner, {name, state, counts}, text) {
  const made = opening(keyOf(owner), name, `chip ${state}`, `${signs[state]} ${text}`);
  made.title = `${keyOf(owner)} on ${name}: ${state}` + (counts ? `, ${counts.synced} of ${counts.desired} synced` : "");
  return made;
}

/** A few of many, and how many more there are. @param {HTMLElement[]} shown @param {number} total @returns {HTMLElement} */
export const chips = (shown, total) => element("div", "chips", ...shown, total > shown.length && element("span", "quiet", `+${total - shown.length} more`));

/** @param {string} heading @param {...Child} children @returns {HTMLElement} */
export const section = (heading, ...children) => keyed(heading, element("div", "part", element("h3", "", heading), ...children));

const pageSize = 100;

/** Returns the items of the view's page, and links to the other pages. @template T @param {T[]} items @returns {[T[], Child]} */
export function paged(items) {
  const view = currentView();
  const pages = Math.ceil(items.length / pageSize);
  const page = Math.max(1, Math.min(pages, Math.trunc(Number(view.page)) || 1));
  const first = (page - 1) * pageSize;
  const shown = items.slice(first, first + pageSize);
  if (pages === 0) return [shown, element("p", "quiet more", "Nothing to show.")];
  return [shown, pages > 1 && element("p", "more", `${first + 1} to ${first + shown.length} of ${items.length} `,
    page > 1 && keyed("previous", link({...view, page: String(page - 1)}, "", "Previous")), " ",
    page < pages && keyed("next", link({...view, page: String(page + 1)}, "", "Next")))];
}

/** @param {Entry} owner @returns {Child} */
export function rolloutBar({status: {rollout}}) {
  const stages = rollout?.stages.filter((stage) => stage.clusters > 0) ?? [];
  if (stages.every((stage) => stage.state === "Done")) return undefined;
  /** @type {Record<string, string>} */
  const marks = {Done: "✓", Waiting: "◔", AwaitingApproval: "?", Failed: "✕"};
  return element("span", "stages", ...stages.map((stage) => {
    const step = keyed(stage.name, element("span", `stage ${stage.state}`, `${marks[stage.state] ?? "◐"} ${stage.name}`));
    step.title = `${stage.state} ${stage.message ?? ""}`;
    return step;
  }));
}
