// @ts-check
import {details} from "./details.js";
import {grid} from "./grid.js";
import {element, nameOf, signs} from "./model.js";

/** @import {Choice, Overview, Owner} from "./model.js" */

const refreshMilliseconds = 1500;
const maxRows = 500;

/** @param {string} id @returns {HTMLElement} */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const search = /** @type {HTMLInputElement} */ (part("search"));

/** @type {Overview} */
let overview = {server: "", owners: [], members: []};
/** @type {Choice | undefined} */
let chosen;
let lastAnswer = "";

/** @param {Owner} owner @returns {boolean} */
function matches(owner) {
  const {clusters = [], problems = []} = owner.status;
  const text = [nameOf(owner), owner.state, owner.reason, ...clusters.map((cluster) => cluster.name), ...problems.flatMap((problem) => [nameOf(problem), problem.reason])];
  const haystack = text.join(" ").toLowerCase();
  return search.value.toLowerCase().split(/\s+/).every((word) => haystack.includes(word));
}

/** @param {Choice} [choice] @returns {void} */
function choose(choice) {
  chosen = choice;
  draw();
}

/** @returns {void} */
function draw() {
  const focused = document.activeElement?.id;
  const worstFirst = Object.keys(signs);
  const found = overview.owners.filter(matches).sort((a, b) => worstFirst.indexOf(a.state) - worstFirst.indexOf(b.state));
  const owner = overview.owners.find((known) => nameOf(known) === chosen?.owner);
  part("server").textContent = overview.server;
  part("totals").replaceChildren(...Object.entries(signs).flatMap(([state, sign]) => {
    const count = overview.owners.filter((known) => known.state === state).length;
    return count > 0 ? [element("span", `state ${state}`, `${sign} ${count} ${state}`)] : [];
  }));
  part("grid").replaceChildren(...grid(overview, found.slice(0, maxRows), chosen, choose));
  part("empty").textContent = [
    found.length === 0 ? "No owner to show." : found.length > maxRows ? `The first ${maxRows} of ${found.length}. Search to narrow them.` : "",
    overview.unreadable ? `You may not list ${overview.unreadable.join(", ")}.` : "",
  ].join(" ");
  part("details").hidden = !owner;
  part("details").replaceChildren(...(owner ? details(owner, chosen?.cluster, () => choose()) : []));
  if (focused) document.getElementById(focused)?.focus({preventScroll: true});
}

/** @returns {Promise<void>} */
async function refresh() {
  try {
    const reply = await fetch("overview");
    const answer = await reply.text();
    if (!reply.ok) throw new Error(answer);
    part("notice").hidden = true;
    if (answer !== lastAnswer) {
      [lastAnswer, overview] = [answer, JSON.parse(answer)];
      draw();
    }
  } catch (failure) {
    part("notice").hidden = false;
    part("notice").textContent = `This is out of date. ${failure instanceof TypeError ? "tenure ui has stopped." : String(failure)}`;
  }
  // A hidden tab gets no frames, so it asks the cluster nothing.
  setTimeout(() => requestAnimationFrame(refresh), refreshMilliseconds);
}

search.oninput = draw;
document.onkeydown = (event) => { if (event.key === "Escape") choose(); };
part("theme").onclick = () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
};
refresh();
