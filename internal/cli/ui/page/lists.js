// @ts-check
import {link, opening} from "./address.js";
import {element, table} from "./dom.js";
import {flagsOf, isOwner, isProblem, keyOf, matches, standingsOf, stateOf, worstFirst} from "./model.js";
import {badge, chip, chips, flags, paged, rolloutBar, title} from "./parts.js";

/** @import {View} from "./address.js" */
/** @import {Child} from "./dom.js" */
/** @import {Entries, Entry, Standing, State} from "./model.js" */

const chipsInARow = 6;

/** @param {Entry} owner @returns {(string | undefined)[]} */
const textsOf = (owner) => [keyOf(owner), stateOf(owner), owner.reason, ...flagsOf(owner), ...standingsOf(owner).map((standing) => standing.name),
  ...(owner.status.problems ?? []).flatMap((problem) => [keyOf(problem), problem.reason]), ...(owner.more.namespaces ?? []).flatMap((on) => on.names ?? [])];

/** @param {Entry[]} owners @param {View} view @returns {{owner: Entry, state: State}[]} */
function pick(owners, view) {
  return owners.flatMap((owner) => {
    const state = view.cluster ? standingsOf(owner).find((standing) => standing.name === view.cluster)?.state : stateOf(owner);
    return state && (!view.problems || isProblem(state)) && matches(view.search, () => textsOf(owner)) ? [{owner, state}] : [];
  }).sort((a, b) => worstFirst(a, b) || keyOf(a.owner).localeCompare(keyOf(b.owner)));
}

/** @param {Entry} owner @returns {HTMLElement} */
function stateCell(owner) {
  const state = stateOf(owner);
  return element("div", "", badge(state, owner.state === "Ready" ? state : owner.reason), ...flags(owner), rolloutBar(owner));
}

/** @param {Entry} owner @param {View} view @returns {HTMLElement} */
function clustersCell(owner, view) {
  const standings = standingsOf(owner).filter((standing) => !view.cluster || standing.name === view.cluster);
  return chips(standings.slice(0, chipsInARow).map((standing) => chip(owner, standing, standing.name)), standings.length);
}

/** @param {Entries} entries @param {View} view @returns {Child[]} */
export function owners(entries, view) {
  const [shown, more] = paged(pick([...entries.values()].filter(isOwner), view));
  return [table(["Owner", "State", "Synced", "Healthy", "Clusters"], shown.map(({owner}) => {
    const {synced, healthy, desired} = owner.status.summary;
    return {key: keyOf(owner), classes: view.open === keyOf(owner) ? "chosen" : "",
      cells: [title(owner), stateCell(owner), `${synced}/${desired}`, `${healthy}/${desired}`, clustersCell(owner, view)]};
  })), more];
}

/** @param {Entries} entries @param {View} view @returns {Child[]} */
export function tenants(entries, view) {
  const [shown, more] = paged(pick([...entries.values()].filter((entry) => entry.kind === "Tenant"), view));
  return [table(["Tenant", "State", "Namespaces", "Against its rules", "Clusters", "Objects"], shown.map(({owner}) => ({
    key: owner.name, classes: view.open === keyOf(owner) ? "chosen" : "",
    cells: [title(owner), stateCell(owner), String(owner.more.namespaceCount ?? 0), String(owner.more.violations?.length ?? 0), clustersCell(owner, view),
      link({view: "objects", tenant: owner.name}, "", "List")],
  }))), more];
}

/** @typedef {{name: string, state: State, member?: Entry, held: {owner: Entry, standing: Standing, state: State}[]}} Cluster */

/** @param {Entries} entries @returns {Cluster[]} */
export function clustersOf(entries) {
  /** @type {Map<string, Cluster>} */
  const all = new Map();
  /** @param {string} name @returns {Cluster} */
  const named = (name) => all.get(name) ?? /** @type {Cluster} */ (all.set(name, {name, state: "Ready", held: []}).get(name));
  named("hub");
  for (const entry of entries.values()) {
    if (isOwner(entry)) for (const standing of standingsOf(entry)) named(standing.name).held.push({owner: entry, standing, state: standing.state});
    else named(entry.name).member = entry;
  }
  for (const cluster of all.values()) {
    const own = cluster.member?.state ?? "Ready";
    const worst = cluster.held.sort(worstFirst)[0]?.state ?? own;
    cluster.state = own === "Degraded" ? "Stalled" : own === "Ready" ? worst : own;
  }
  return [...all.values()].sort((a, b) => worstFirst(a, b) || a.name.localeCompare(b.name, undefined, {numeric: true}));
}

/** @param {Entry | undefined} member @returns {string} */
export const labelsOf = (member) => Object.entries(member?.labels ?? {}).map(([key, value]) => `${key}=${value}`).join(" ");

/** @param {Entries} entries @param {View} view @returns {Child[]} */
export function clusters(entries, view) {
  const [shown, more] = paged(clustersOf(entries).filter(({name, state, member}) => (!view.problems || isProblem(state)) &&
    matches(view.search, () => [name, state, member?.reason, member?.more.kubernetesVersion, labelsOf(member)])));
  return [table(["Cluster", "State", "Kubernetes", "Labels", "Owners"], shown.map(({name, state, member, held}) => ({
    key: name, classes: view.open === `MemberCluster/${name}` ? "chosen" : "",
    cells: [opening(`MemberCluster/${name}`, "", "title", name),
      element("div", "", badge(state, member && member.state !== "Ready" ? member.reason : state), ...(member ? flags(member) : [])),
      member?.more.kubernetesVersion, element("span", "quiet", labelsOf(member)),
      chips(held.slice(0, chipsInARow).map(({owner, standing}) => chip(owner, standing, owner.name)), held.length)],
  }))), more];
}
