// @ts-check

/** @typedef {"Ready" | "Progressing" | "Degraded" | "Stalled"} State */
/** @typedef {{desired: number, synced: number, problems: number}} Summary */
/** @typedef {{path: string, want?: string, have?: string}} Diff */
/** @typedef {{cluster?: string, kind?: string, namespace?: string, name?: string, reason: string, message: string, diffs?: Diff[]}} Problem */
/** @typedef {{name: string, clusters: number, state: string, message?: string}} Stage */
/**
 * @typedef {object} Status
 * @property {Summary} summary
 * @property {(Summary & {name: string})[]} [clusters]
 * @property {Problem[]} [problems]
 * @property {{revision: string, stages: Stage[]}} [rollout]
 * @property {{id: string, description: string}[]} [approvals]
 */
/** @typedef {{kind: string, namespace?: string, name: string, state: State, reason: string, message: string, status: Status}} Owner */
/** @typedef {{server: string, owners: Owner[], members: Owner[], unreadable?: string[]}} Overview */
/** @typedef {{owner: string, cluster?: string}} Choice */

/** Each state has a sign too, so that colour is never the only clue. @type {Record<State, string>} */
export const signs = {Stalled: "✕", Degraded: "▲", Progressing: "◐", Ready: "✓"};

/** @param {{kind?: string, namespace?: string, name?: string}} thing @returns {string} */
export function nameOf(thing) {
  return [thing.kind, [thing.namespace, thing.name].filter(Boolean).join("/")].filter(Boolean).join(" ");
}

/** @param {Owner} owner @returns {Stage[]} */
export function stagesOf(owner) {
  return (owner.status.rollout?.stages ?? []).filter((stage) => stage.clusters > 0);
}

/**
 * Makes an element. Strings become text nodes, and nothing on this page is ever parsed as markup.
 * @param {string} tag
 * @param {string} classes
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children);
  return made;
}

/** @param {string} id @param {string} classes @param {() => void} click @param {...(Node | string)} children @returns {HTMLElement} */
export function button(id, classes, click, ...children) {
  const made = element("button", classes, ...children);
  made.id = id;
  made.onclick = click;
  return made;
}
