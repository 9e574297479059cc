// @ts-check
import {link, opening} from "./address.js";
import {element, table} from "./dom.js";
import {clockTime} from "./model.js";
import {badge} from "./parts.js";

/** @import {View} from "./address.js" */
/** @import {Child} from "./dom.js" */
/** @import {State} from "./model.js" */

/** @typedef {{owner: string, cluster: string, kind: string, namespace?: string, name: string, state: string, health?: string, message?: string}} Held */
/** @typedef {{objects: Held[], failures?: string[], total: number, unsearched: number}} Found */

const refreshMilliseconds = 6000;

/** @type {{query: string, asked: number, isAsking?: boolean, answered?: number, found?: Found}} */
let last = {query: "", asked: 0};

/** @param {string} token @param {typeof last} search @param {() => void} answered @returns {Promise<void>} */
async function ask(token, search, answered) {
  [search.asked, search.isAsking] = [Date.now(), true];
  try {
    search.found = await (await fetch(`/${token}/objects?${search.query}`)).json();
    search.answered = Date.now();
  } catch {
    // The notice at the top says why, and the time below the list says how old it is.
  }
  search.isAsking = false;
  answered();
}

/** @type {Record<string, State>} */
const tones = {Synced: "Ready", Healthy: "Ready", Progressing: "Progressing", Deleting: "Progressing", Waiting: "Progressing", Unknown: "Unknown", Failed: "Stalled"};

/** @param {View} view @param {string} token @param {() => void} answered @returns {Child[]} */
export function objects(view, token, answered) {
  const {search = "", problems = "", owner = "", cluster = "", tenant = "", namespace = ""} = view;
  const query = new URLSearchParams({search, problems, owner, cluster, tenant, namespace}).toString();
  if (query !== last.query) last = {query, asked: 0};
  if (!last.isAsking && Date.now() - last.asked > refreshMilliseconds && !document.hidden) ask(token, last, answered);
  if (!last.found) return [element("p", "quiet more", "Reading the clusters…")];
  const {objects: found, failures = [], total, unsearched} = last.found;
  return [
    ...failures.map((failure) => element("p", "more warning", `Not listed on ${failure}`)),
    unsearched > 0 && element("p", "more warning", `${unsearched} more clusters were not searched. Choose one under Clusters.`),
    table(["Object", "Namespace", "Cluster", "Owner", "State", "Health"], found.map((held) => ({
      key: [held.owner, held.cluster, held.kind, held.namespace, held.name].join(" "),
      cells: [element("span", "title", element("small", "quiet", held.kind), held.name),
        held.namespace && link({...view, namespace: held.namespace}, "", held.namespace), link({...view, cluster: held.cluster}, "", held.cluster),
        opening(held.owner, held.cluster, "", held.owner), badge(tones[held.state] ?? "Degraded", held.state), held.health && badge(tones[held.health], held.health)],
    }))),
    element("p", "quiet more", total > found.length ? `The first ${found.length} of ${total}. Search to narrow them.` : `${total} found.`,
      ` Read at ${clockTime(last.answered ?? 0)}.`),
  ];
}
