// @ts-check
import {button, element, nameOf, signs, stagesOf} from "./model.js";

/** @import {Choice, Overview, Owner, State, Summary} from "./model.js" */

/** @param {Owner} owner @param {Summary} counts @returns {State} */
function stateOn(owner, counts) {
  if (counts.problems > 0) return owner.state === "Stalled" ? "Stalled" : "Degraded";
  return counts.synced < counts.desired || owner.reason === "NotSeen" ? "Progressing" : "Ready";
}

/** @param {Owner} owner @returns {HTMLElement} */
function rolloutBar(owner) {
  return element("span", "stages", ...stagesOf(owner).map((stage) => {
    const sign = stage.state === "Done" ? "✓" : stage.state === "Waiting" ? "·" : stage.state === "AwaitingApproval" ? "?" : "◐";
    const step = element("span", `stage ${stage.state}`, `${sign} ${stage.name}`);
    step.title = `${stage.state} ${stage.message ?? ""}`;
    return step;
  }));
}

/**
 * @param {Overview} overview
 * @param {Owner[]} owners
 * @param {Choice | undefined} chosen
 * @param {(choice: Choice) => void} choose
 * @returns {HTMLElement[]}
 */
export function grid(overview, owners, chosen, choose) {
  const used = overview.owners.flatMap((owner) => owner.status.clusters ?? []);
  const clusters = [...new Set(["hub", ...[...overview.members, ...used].map((cluster) => cluster.name).sort()])];
  const headings = clusters.map((name) => {
    const member = overview.members.find((known) => known.name === name);
    const heading = element("th", "cluster", name);
    if (member && member.state !== "Ready") {
      heading.append(element("small", "Stalled", `${signs.Stalled} ${member.reason}`));
      heading.title = member.message;
    }
    return heading;
  });
  const rows = owners.map((owner) => {
    const id = nameOf(owner);
    const cells = clusters.map((cluster) => {
      const counts = owner.status.clusters?.find((known) => known.name === cluster);
      if (!counts) return element("td", "cluster quiet", "–");
      const state = stateOn(owner, counts);
      const cell = button(`${id} on ${cluster}`, `cell ${state}`, () => choose({owner: id, cluster}), `${signs[state]} ${counts.synced}/${counts.desired}`);
      cell.ariaLabel = `${id} on ${cluster}: ${state}, ${counts.synced} of ${counts.desired} synced`;
      return element("td", "cluster", cell);
    });
    const title = button(id, "owner", () => choose({owner: id}), element("small", "quiet", owner.kind), nameOf({...owner, kind: ""}));
    const state = element("td", "", element("span", `state ${owner.state}`, `${signs[owner.state]} ${owner.state === "Ready" ? "Ready" : owner.reason}`), rolloutBar(owner));
    return element("tr", chosen?.owner === id ? "chosen" : "", element("th", "", title), state, ...cells);
  });
  return [element("thead", "", element("tr", "", element("th", "", "Owner"), element("th", "", "State"), ...headings)), element("tbody", "", ...rows)];
}
