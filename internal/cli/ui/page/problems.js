// @ts-check
import {element, keyed} from "./dom.js";
import {clockTime, keyOf, standingsOf} from "./model.js";
import {section} from "./parts.js";

/** @import {Child} from "./dom.js" */
/** @import {Diff, Entry, Problem} from "./model.js" */

/** Marks the part that the other side does not have. @param {string | undefined} value @param {string | undefined} other @param {string} side @returns {HTMLElement} */
function valueCell(value, other, side) {
  if (value === undefined) return element("td", "quiet", "absent");
  const [mine, theirs] = [[...value], [...other ?? ""]];
  const shorter = Math.min(mine.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < shorter && mine[start] === theirs[start]) start++;
  while (start + end < shorter && mine.at(-1 - end) === theirs.at(-1 - end)) end++;
  return element("td", side, mine.slice(0, start).join(""), element("mark", "", mine.slice(start, mine.length - end).join("")), mine.slice(mine.length - end).join(""));
}

/** @param {Diff[]} diffs @returns {HTMLElement} */
function sideBySide(diffs) {
  return element("table", "diffs",
    element("tr", "", element("th", "", "Field"), element("th", "", "− On the cluster"), element("th", "", "+ Declared")),
    ...diffs.map(({path, have, want}) => keyed(path, element("tr", "", element("td", "", path), valueCell(have, want, "have"), valueCell(want, have, "want")))));
}

/** @param {Problem} problem @returns {HTMLElement} */
export function card(problem) {
  const subject = [problem.kind, keyOf({...problem, kind: ""})].filter(Boolean).join(" ");
  return keyed(`${problem.cluster} ${keyOf(problem)} ${problem.reason}`, element("article", "",
    element("h4", "", element("span", "reason", problem.reason), subject, problem.firstSeen && element("small", "quiet", `since ${clockTime(problem.firstSeen)}`)),
    element("p", "", problem.message), problem.diffs && sideBySide(problem.diffs)));
}

/** With several clusters each gets a few, so that all are in sight. */
const cardsForEach = 3;
const maxClusters = 30;

/** @param {Entry} owner @param {string | undefined} only @returns {Child[]} */
export function problems(owner, only) {
  const byCluster = Map.groupBy(owner.status.problems ?? [], (problem) => problem.cluster ?? "");
  const troubled = standingsOf(owner).filter(({name, counts}) => (!only || name === only) && (counts?.problems || byCluster.has(name)));
  const own = byCluster.get("");
  return [own && section("Problems of the owner itself", ...own.map(card)), ...troubled.slice(0, maxClusters).map(({name, counts}) => {
    const listed = byCluster.get(name) ?? [];
    const shown = troubled.length > 1 ? listed.slice(0, cardsForEach) : listed;
    const total = Math.max(counts?.problems ?? 0, listed.length);
    const advice = shown.length < listed.length ? "Choose the cluster below to see more." : "The status has no room for the rest; tenure plan lists them all.";
    return section(`Problems on ${name}`, ...shown.map(card), total > shown.length && element("p", "quiet cut", `${shown.length} of ${total} are shown. ${advice}`));
  }), troubled.length > maxClusters && element("p", "quiet cut", `${troubled.length - maxClusters} more clusters have problems. Find them under Clusters.`)];
}
