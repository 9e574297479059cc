// @ts-check
import {addressOf, currentView, keepViewForLater, link, takeToken} from "./address.js";
import {details} from "./details.js";
import {element, keyed, redraw} from "./dom.js";
import {clusters, owners, tenants} from "./lists.js";
import {clockTime, isOwner, signs, stateOf} from "./model.js";
import {objects} from "./objects.js";
import {badge} from "./parts.js";

/** @import {View} from "./address.js" */
/** @import {Entries, Entry, State} from "./model.js" */

/** @typedef {{message: string, since?: string | number, isOld: boolean}} Doubt */
/** @typedef {{server: string, isFirst?: boolean, isLoaded: boolean, changed?: Record<string, Entry>, gone?: string[], doubts: Doubt[]}} Update */

/** tenure ui sends something each second. */
const silenceMilliseconds = 4000;

/** @param {string} id @returns {HTMLElement} */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const [search, onlyProblems] = /** @type {HTMLInputElement[]} */ ([part("search"), part("problems")]);
const token = takeToken();

/** @type {Entries} */
const entries = new Map();
/** @type {Update | undefined} */
let latest;
let [heard, isRefused] = [Date.now(), false];

/** @returns {Doubt[]} */
function doubts() {
  if (isRefused) return [{message: "Open the address that tenure ui printed, and this view comes back.", since: latest && heard, isOld: true}];
  if (Date.now() - heard > silenceMilliseconds) return [{message: "tenure ui has stopped.", since: heard, isOld: true}];
  return latest?.isLoaded === false && Date.now() - performance.timeOrigin < silenceMilliseconds ? [] : latest?.doubts ?? [];
}

/** @returns {void} */
function drawDoubts() {
  const all = doubts();
  document.body.classList.toggle("old", all.some((doubt) => doubt.isOld));
  document.title = all.some((doubt) => doubt.isOld) ? "Tenure (out of date)" : "Tenure";
  redraw(part("notice"), all.map(({message, since, isOld}) =>
    element("p", isOld ? "alarm" : "", isOld && (since ? `Out of date since ${clockTime(since)}. ` : "Out of date. "), message)));
}

/** @param {View} view @returns {void} */
function drawControls(view) {
  redraw(part("views"), ["Owners", "Clusters", "Tenants", "Objects"].map((name) => {
    const tab = keyed(name, link({view: name.toLowerCase(), problems: view.problems}, "", name));
    if ((view.view ?? "owners") === name.toLowerCase()) tab.ariaCurrent = "page";
    return tab;
  }));
  if (search.value !== (view.search ?? "")) search.value = view.search ?? "";
  onlyProblems.checked = !!view.problems;
  redraw(part("server"), [latest?.server]);
  redraw(part("chosen"), /** @type {const} */ (["owner", "cluster", "tenant", "namespace"]).map((filter) =>
    view[filter] && keyed(filter, link({...view, [filter]: ""}, "chip Held", `${filter} ${view[filter]} ×`))));
  const counts = Map.groupBy([...entries.values()].filter(isOwner), stateOf);
  redraw(part("totals"), /** @type {State[]} */ (Object.keys(signs)).map((state) => counts.has(state) && keyed(state, badge(state, `${counts.get(state)?.length} ${state}`))));
}

/** @returns {void} */
function draw() {
  const view = currentView();
  drawDoubts();
  drawControls(view);
  const list = view.view === "clusters" ? clusters : view.view === "tenants" ? tenants : owners;
  const isLoading = !latest?.isLoaded && entries.size === 0;
  redraw(part("list"), isLoading ? [element("p", "quiet more", "Reading the hub…")] : view.view === "objects" ? objects(view, token, draw) : list(entries, view));
  part("details").hidden = !view.open || isLoading;
  redraw(part("details"), view.open ? details(entries, view) : []);
}

/** @returns {void} */
function listen() {
  const events = new EventSource(`/${token}/events`);
  events.onmessage = ({data}) => {
    const wasLoaded = latest?.isLoaded;
    [latest, heard, isRefused] = [/** @type {Update} */ (JSON.parse(data)), Date.now(), false];
    if (latest.isFirst) entries.clear();
    for (const key of latest.gone ?? []) entries.delete(key);
    for (const [key, entry] of Object.entries(latest.changed ?? {})) entries.set(key, entry);
    if (!document.hidden && (latest.changed || latest.gone || !wasLoaded || currentView().view === "objects")) draw();
  };
  // The browser itself tries again after any other error.
  events.onerror = () => {
    isRefused = events.readyState === EventSource.CLOSED;
    if (isRefused) keepViewForLater();
  };
}

/** @param {View} change @returns {void} */
function amend(change) {
  history.replaceState(null, "", addressOf({...currentView(), page: "", ...change}));
  draw();
}

search.oninput = () => amend({search: search.value});
onlyProblems.onchange = () => amend({problems: onlyProblems.checked ? "yes" : ""});
window.onhashchange = ({oldURL}) => {
  const before = new URLSearchParams(new URL(oldURL).hash.slice(1));
  const {open = "", on = ""} = currentView();
  draw();
  if (open && (open !== before.get("open") || on !== (before.get("on") ?? ""))) {
    part("details").scrollTop = 0;
    part("details").focus({preventScroll: true});
  } else if (!open && before.has("open")) {
    /** @type {HTMLElement | null} */ (part("list").querySelector(`a[data-key="${CSS.escape(`${before.get("open")} ${before.get("on") ?? ""}`.trim())}"]`))?.focus();
  }
};
document.onvisibilitychange = draw;
document.onkeydown = (event) => {
  if (event.key === "Escape" && currentView().open) location.hash = addressOf({...currentView(), open: "", on: ""});
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
};
document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
part("theme").onclick = () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", style.colorScheme = dark ? "light" : "dark");
};
setInterval(drawDoubts, 500);
draw();
listen();
