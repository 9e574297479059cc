// @ts-check
import {button, element, nameOf, signs, stagesOf} from "./model.js";

/** @import {Diff, Owner, Problem} from "./model.js" */

/** @param {string | undefined} value @param {string} side @returns {HTMLElement} */
function valueCell(value, side) {
  return value === undefined ? element("td", "quiet", "absent") : element("td", side, value);
}

/** @param {Diff[]} diffs @returns {HTMLElement} */
function sideBySide(diffs) {
  return element("table", "diffs",
    element("tr", "", element("th", "", "Field"), element("th", "", "− On the cluster"), element("th", "", "+ Declared")),
    ...diffs.map((diff) => element("tr", "", element("td", "", diff.path), valueCell(diff.have, "have"), valueCell(diff.want, "want"))));
}

/** @param {Problem} problem @returns {HTMLElement} */
function card(problem) {
  const subject = [nameOf(problem), problem.cluster].filter(Boolean).join(" on ");
  return element("article", "", element("h3", "", element("span", "reason", problem.reason), subject),
    element("p", "", problem.message), problem.diffs ? sideBySide(problem.diffs) : "");
}

/** @param {Owner} owner @param {string | undefined} cluster @param {() => void} close @returns {HTMLElement[]} */
export function details(owner, cluster, close) {
  const {summary, clusters = [], problems = [], approvals = []} = owner.status;
  const counts = clusters.find((known) => known.name === cluster) ?? summary;
  const listed = problems.filter((problem) => !cluster || (problem.cluster ?? cluster) === cluster);
  const approve = `tenure approve ${owner.kind.toLowerCase()}/${owner.name}${owner.namespace ? ` -n ${owner.namespace}` : ""}`;
  const parts = [
    button("close", "close", close, "Close"),
    element("h2", "", nameOf(owner) + (cluster ? ` on ${cluster}` : "")),
    element("p", "", element("span", `state ${owner.state}`, `${signs[owner.state]} ${owner.state}`), ` · ${counts.synced} of ${counts.desired} synced`),
    ...(owner.state === "Progressing" ? [element("p", "", owner.message)] : []),
    ...stagesOf(owner).map((stage) => element("p", "quiet", `Stage ${stage.name}: ${stage.state} ${stage.message ?? ""}`)),
    ...approvals.map((approval) => element("p", "", `To approve ${approval.description}: `, element("code", "", `${approve} --id ${approval.id}`))),
    ...listed.map(card),
  ];
  if (counts.problems > listed.length) parts.push(element("p", "quiet", `And ${counts.problems - listed.length} more that status has no room for; tenure plan lists them all.`));
  if (counts.problems + listed.length === 0) parts.push(element("p", "quiet", "No problems."));
  return parts;
}
