// @ts-check
import {element, keyed} from "./dom.js";

/** @import {Child} from "./dom.js" */

/**
 * All that says what the page shows. It is kept after the # of the address, so a reload or a link gives the same view.
 * Open and on are the entry and the cluster whose details are shown. Owner, cluster, tenant and namespace narrow the list.
 * @typedef {Partial<Record<"view" | "search" | "problems" | "page" | "open" | "on" | "owner" | "cluster" | "tenant" | "namespace", string>>} View
 */

/** @returns {View} */
export const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {View} view @returns {string} */
export const addressOf = (view) => "#" + new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString().replaceAll("%2F", "/");

/** Leads to another view. @param {View} view @param {string} classes @param {...Child} children @returns {HTMLElement} */
export function link(view, classes, ...children) {
  const made = element("a", classes, ...children);
  made.setAttribute("href", addressOf(view));
  return made;
}

/** Opens an entry's details beside the present list. @param {string} open @param {string} on @param {string} classes @param {...Child} children @returns {HTMLElement} */
export const opening = (open, on, classes, ...children) => keyed(`${open} ${on}`.trim(), link({...currentView(), open, on}, classes, ...children));

/**
 * Takes the token out of the address that tenure ui printed. Storage belongs to one port, unlike a cookie, so no other local server gets it.
 * @returns {string}
 */
export function takeToken() {
  const given = location.pathname.split("/")[1];
  if (given) {
    localStorage.setItem("token", given);
    history.replaceState(null, "", "/" + (location.hash || (localStorage.getItem("awaited") ?? "")));
    localStorage.removeItem("awaited");
  }
  return localStorage.getItem("token") ?? "none";
}

/** Has the present view open once the page gets a token. @returns {void} */
export const keepViewForLater = () => localStorage.setItem("awaited", location.hash);
