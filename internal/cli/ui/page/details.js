// @ts-check
import {currentView, link, opening} from "./address.js";
import {element, keyed, table} from "./dom.js";
import {clustersOf, labelsOf} from "./lists.js";
import {clockTime, keyOf, sicknessOf, standingsOf, stateOf} from "./model.js";
import {badge, chip, chips, flags, section} from "./parts.js";
import {card, problems} from "./problems.js";

/** @import {View} from "./address.js" */
/** @import {Child} from "./dom.js" */
/** @import {Entries, Entry} from "./model.js" */

const maxChips = 60;

/** @param {string | undefined} revision @returns {string} */
const short = (revision) => revision?.slice(0, 10) ?? "none yet";

/** @param {Entries} entries @param {View} view @returns {Child[]} */
export function details(entries, view) {
  const key = view.open ?? "";
  const entry = entries.get(key);
  const close = keyed("close", link({...currentView(), open: "", on: ""}, "close", "Close"));
  if (key.startsWith("MemberCluster/")) return [close, ...ofCluster(entries, key.split("/")[1])];
  if (!entry) return [close, element("h2", "", key), element("p", "quiet", "It does not exist, or you may not see it.")];
  return [close, ...(view.on ? onCluster(entry, view.on) : ofOwner(entry)), ...(view.on ? [] : [rollout(entry)]), ...problems(entry, view.on),
    ...(view.on ? [] : [clusterChips(entry), ...ofTenant(entry), relations(entries, entry), history(entry)])];
}

/** @param {Entries} entries @param {string} name @returns {Child[]} */
function ofCluster(entries, name) {
  const cluster = clustersOf(entries).find((known) => known.name === name);
  if (!cluster) return [element("h2", "", name), element("p", "quiet", "There is no such cluster.")];
  const {member, state, held} = cluster;
  return [element("h2", "", name), element("p", "", badge(state), ...(member ? flags(member) : [])), member && element("p", "", member.message),
    element("p", "quiet", labelsOf(member)),
    element("p", "links", link({view: "owners", cluster: name}, "", "Its owners"), link({view: "objects", cluster: name}, "", "Its objects")),
    section("Owners", chips(held.slice(0, maxChips).map(({owner, standing}) => chip(owner, standing, keyOf(owner))), held.length))];
}

/** @param {Entry} owner @param {string} name @returns {Child[]} */
function onCluster(owner, name) {
  const standing = standingsOf(owner).find((known) => known.name === name);
  const {counts, revision} = standing ?? {};
  const newest = owner.status.rollout?.revision;
  return [element("h2", "", opening(keyOf(owner), "", "", keyOf(owner)), ` on ${name}`),
    element("p", "verdict", standing ? badge(standing.state) : "It has nothing there yet.",
      counts && ` · ${counts.synced} of ${counts.desired} synced, ${counts.healthy} healthy`, ...flags(owner)),
    revision && element("p", "revision", "Revision ", element("code", "", short(revision)),
      newest && newest !== revision && `, while the rollout of ${short(newest)} has not reached it`),
    standing && !counts && element("p", "quiet", "The status has no room for this cluster's counts."),
    element("p", "links", link({view: "objects", owner: keyOf(owner), cluster: name}, "", "Its objects there"), opening(`MemberCluster/${name}`, "", "", "The cluster"))];
}

/** @param {Entry} owner @returns {Child[]} */
function ofOwner(owner) {
  const {summary, warnings = [], approvals = [], charts = [], rollback} = owner.status;
  const reference = `${owner.kind.toLowerCase()}/${owner.name}${owner.namespace ? ` -n ${owner.namespace}` : ""}`;
  const sickness = sicknessOf(owner);
  return [element("h2", "", keyOf(owner)),
    element("p", "verdict", badge(stateOf(owner)), ` · ${summary.synced} of ${summary.desired} synced, ${summary.healthy} healthy`, ...flags(owner)),
    (owner.state === "Progressing" || owner.message.includes("Skipped")) && keyed("message", element("p", "", owner.message)),
    owner.state === "Ready" && sickness && keyed("health", element("p", "warning", `Not healthy: ${sickness}`)),
    owner.spec.suspend && keyed("suspended", element("p", "warning", "It is suspended, so nothing is placed, repaired or removed.")),
    rollback && keyed("rollback", element("p", "warning", `Rolled back to ${short(rollback.revision)} by ${rollback.by ?? "unknown"}. ${rollback.cause ?? ""}`)),
    ...warnings.map((warning) => keyed(warning, element("p", "warning", warning))),
    ...approvals.map(({id, description}) => keyed(id, element("p", "", `To approve ${description}: `, element("code", "", `tenure approve ${reference} --id ${id}`)))),
    ...charts.map(({name, chart, version}) => keyed(name, element("p", "quiet", `Release ${name}: chart ${chart} ${version}`))),
    element("p", "links", link({view: "objects", owner: keyOf(owner)}, "", "Its objects"))];
}

/** @param {Entry} owner @returns {Child} */
function rollout({status}) {
  return status.rollout && section(`Rollout of ${short(status.rollout.revision)}`, table(["Stage", "Clusters", "State", "Revision"],
    status.rollout.stages.filter((stage) => stage.clusters > 0).map((stage) => ({key: stage.name, cells: [stage.name, String(stage.clusters),
      element("div", "", element("span", `state ${stage.state}`, stage.state), element("small", "quiet", stage.message, stage.approvedBy && ` Approved by ${stage.approvedBy}.`)),
      element("code", "", short(stage.revision))]}))));
}

/** @param {Entry} owner @returns {Child} */
function clusterChips(owner) {
  const standings = standingsOf(owner);
  return standings.length > 0 && section("Clusters", chips(standings.slice(0, maxChips).map((standing) => chip(owner, standing, standing.name)), standings.length));
}

/** @param {Entry} owner @returns {Child[]} */
function ofTenant({kind, name: tenant, more: {namespaces = [], usage = [], violations}}) {
  if (kind !== "Tenant") return [];
  return [...namespaces.slice(0, maxChips).map(({cluster, count, names = []}) => section(`Namespaces on ${cluster}`,
    chips(names.map((namespace) => keyed(namespace, link({view: "objects", tenant, cluster, namespace}, "chip Held", namespace))), count),
    element("p", "quiet", Object.entries(usage.find((on) => on.cluster === cluster)?.used ?? {}).map(([resource, used]) => `${resource} ${used}`).join(", ")))),
  violations && section("Against its rules", ...violations.map(card))];
}

/** @param {Entries} entries @param {Entry} owner @returns {Child} */
function relations(entries, owner) {
  /** @param {(other: Entry) => boolean | undefined} test @returns {string[]} */
  const others = (test) => [...entries.values()].filter(test).map(keyOf);
  /** @type {[string, string[]][]} */
  const groups = [
    ["Depends on", (owner.spec.dependsOn ?? []).map(keyOf)],
    ["Needed by", others((other) => other.spec.dependsOn?.some((needed) => keyOf(needed) === keyOf(owner)))],
    ["Replaces", (owner.spec.replaces ?? []).map((name) => keyOf({...owner, name}))],
    ["Replaced by", others((other) => other.spec.replaces?.some((name) => keyOf({...other, name}) === keyOf(owner)))],
    ["Made from", [owner.spec.blueprint && `Blueprint/${owner.spec.blueprint}`, owner.spec.className && `TenantClass/${owner.spec.className}`].flatMap((name) => name || [])],
  ];
  const lines = groups.filter(([, keys]) => keys.length > 0).map(([relation, keys]) => keyed(relation, element("div", "chips", relation, ...keys.map((key) => {
    const other = entries.get(key);
    return other ? opening(key, "", `chip ${stateOf(other)}`, badge(stateOf(other), key)) : element("span", "quiet", key);
  }))));
  return lines.length > 0 && section("Relations", ...lines);
}

/** @param {Entry} owner @returns {Child} */
function history({status}) {
  return status.history && section("History", table(["Number", "Finished", "Changes"], status.history.toReversed().map((past) => ({
    key: String(past.number),
    cells: [element("div", "", String(past.number), element("small", "quiet", short(past.revision))), clockTime(past.finishedAt),
      element("div", "", past.rolledBackTo ? `Rolled back to ${past.rolledBackTo}` : past.changes?.join("; "),
        past.approvedBy && element("small", "quiet", `Approved: ${past.approvedBy.join(", ")}`))],
  }))));
}
