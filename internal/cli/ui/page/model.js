// @ts-check

/** @typedef {"Stalled" | "Degraded" | "Unhealthy" | "Unknown" | "Progressing" | "Held" | "Suspended" | "Ready"} State */
/** @typedef {{desired: number, synced: number, healthy: number, problems: number}} Summary */
/** @typedef {{path: string, want?: string, have?: string}} Diff */
/** @typedef {{cluster?: string, kind?: string, namespace?: string, name?: string, reason: string, message: string, firstSeen?: string, diffs?: Diff[]}} Problem */
/** @typedef {{name: string, clusters: number, state: string, revision?: string, message?: string, approvedBy?: string}} Stage */
/** @typedef {{number: number, revision: string, finishedAt: string, changes?: string[], rolledBackTo?: number, approvedBy?: string[]}} Finished */
/**
 * @typedef {object} Status
 * @property {Summary} summary
 * @property {{type: string, status: string, reason: string, message: string}[]} [conditions]
 * @property {(Summary & {name: string, revision?: string})[]} [clusters]
 * @property {Problem[]} [problems]
 * @property {string[]} [warnings]
 * @property {string} [revision]
 * @property {{revision: string, stages: Stage[]}} [rollout]
 * @property {{number?: number, revision: string, by?: string, cause?: string}} [rollback]
 * @property {Finished[]} [history]
 * @property {{id: string, description: string}[]} [approvals]
 * @property {{name: string, chart: string, version: string}[]} [charts]
 */
/**
 * An owner, or a member.
 * @typedef {object} Entry
 * @property {string} kind
 * @property {string} [namespace]
 * @property {string} name
 * @property {State} state
 * @property {string} reason
 * @property {string} message
 * @property {Status} status
 * @property {{suspend?: boolean, cordoned?: boolean, drained?: boolean, unschedulable?: boolean, dependsOn?: {kind: string, name: string}[],
 *   replaces?: string[], blueprint?: string, className?: string, policy?: {mode?: string}}} spec
 * @property {Record<string, string>} [labels]
 * @property {string[]} holders
 * @property {{kubernetesVersion?: string, namespaceCount?: number, namespaces?: {cluster: string, count: number, names?: string[]}[],
 *   usage?: {cluster: string, used?: Record<string, string>}[], violations?: Problem[]}} more
 * @property {boolean} [deleting]
 */
/** @typedef {Map<string, Entry>} Entries */
/** What one owner has on one cluster. It has no counts if the status had no room for it. @typedef {{name: string, state: State, counts?: Summary, revision?: string}} Standing */

/** Worst first. Each state has a sign too, so that colour is never the only clue. @type {Record<State, string>} */
export const signs = {Stalled: "✕", Degraded: "▲", Unhealthy: "▼", Unknown: "?", Progressing: "◐", Held: "◔", Suspended: "‖", Ready: "✓"};
const order = Object.keys(signs);

/** @param {{state: State}} a @param {{state: State}} b @returns {number} */
export const worstFirst = (a, b) => order.indexOf(a.state) - order.indexOf(b.state);

/** @param {State} state @returns {boolean} */
export const isProblem = (state) => order.indexOf(state) <= order.indexOf("Unknown");

/** @param {{kind?: string, namespace?: string, name?: string}} thing @returns {string} */
export const keyOf = (thing) => [thing.kind, thing.namespace, thing.name].filter(Boolean).join("/");

/** @param {Entry} entry @returns {boolean} */
export const isOwner = (entry) => entry.kind !== "MemberCluster";

/** @param {Entry} owner @returns {string | undefined} */
export const sicknessOf = (owner) => owner.status.conditions?.find((condition) => condition.type === "Healthy" && condition.status !== "True")?.message;

/** @param {Entry} owner @returns {State} */
export function stateOf(owner) {
  if (owner.state !== "Ready") return owner.state;
  if (sicknessOf(owner) !== undefined) return "Unhealthy";
  return owner.spec.suspend ? "Suspended" : "Ready";
}

/** What would otherwise look like an ordinary owner or member. @param {Entry} entry @returns {string[]} */
export function flagsOf({spec, status, message, deleting}) {
  const flags = {
    "suspended": spec.suspend, "only reports": spec.policy?.mode === "Report", "skips a kind": message.includes("Skipped"), "rolled back": status.rollback,
    "needs approval": status.approvals, "warning": status.warnings, "cordoned": spec.cordoned || spec.unschedulable, "drained": spec.drained, "being deleted": deleting,
  };
  return Object.entries(flags).filter(([, applies]) => applies).map(([flag]) => flag);
}

/** These are Tenure's own transient reasons: they can pass with nobody editing the owner. */
const passing = new Set(["Unreachable", "SourceMissing", "Unsupported", "Unlocked", "Failing", "Unhealthy", "DependencyNotReady", "Unschedulable", "OverQuota", "Waiting"]);

/** @type {WeakMap<Entry, Standing[]>} */
const standings = new WeakMap();

/** Each cluster's own state, worst first. @param {Entry} owner @returns {Standing[]} */
export function standingsOf(owner) {
  const known = standings.get(owner);
  if (known) return known;
  const {clusters = [], problems = [], rollout, rollback, revision} = owner.status;
  const newest = rollout?.revision ?? rollback?.revision ?? revision;
  const stalled = new Set(problems.filter((problem) => !passing.has(problem.reason)).map((problem) => problem.cluster));
  /** @param {Summary & {name: string, revision?: string}} counts @returns {State} */
  const stateOn = (counts) => {
    if (counts.problems > 0) return stalled.has(counts.name) ? "Stalled" : "Degraded";
    if (counts.synced < counts.desired || owner.reason === "NotSeen") return "Progressing";
    if (counts.healthy < counts.synced) return "Unhealthy";
    return counts.revision ? "Held" : "Ready";
  };
  /** @type {Standing[]} */
  const all = clusters.map((counts) => ({name: counts.name, state: stateOn(counts), counts, revision: counts.revision ?? newest}));
  // A status leaves out the clusters that are well first, so one that is listed vouches for those that are not.
  const rest = all.some((standing) => standing.state === "Ready") && owner.reason !== "NotSeen" ? "Ready" : "Unknown";
  const listed = new Set(all.map((standing) => standing.name));
  for (const name of owner.holders) if (!listed.has(name)) all.push({name, state: rest, revision: rest === "Ready" ? newest : undefined});
  standings.set(owner, all.sort(worstFirst));
  return all;
}

/** @param {string | undefined} search @param {() => (string | undefined)[]} texts @returns {boolean} */
export function matches(search, texts) {
  const text = search ? texts().join(" ").toLowerCase() : "";
  return (search ?? "").toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

/** @param {string | number} time @returns {string} */
export function clockTime(time) {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
}
