// @ts-check

/** @typedef {Node | string | false | undefined} Child */

/**
 * Makes an element. Strings become text nodes, and nothing on this page is ever parsed as markup.
 * @param {string} tag
 * @param {string} classes
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  for (const child of children) if (child) made.append(child);
  return made;
}

/** Gives an element the identity by which it is found again when the page is redrawn. @param {string} key @param {HTMLElement} made @returns {HTMLElement} */
export function keyed(key, made) {
  made.dataset.key = key;
  return made;
}

/** On a narrow screen each cell shows its heading. @param {string[]} headings @param {{key: string, classes?: string, cells: Child[]}[]} rows @returns {HTMLElement} */
export function table(headings, rows) {
  return element("table", "rows",
    element("thead", "", element("tr", "", ...headings.map((heading) => element("th", "", heading)))),
    element("tbody", "", ...rows.map((row) => keyed(row.key, element("tr", row.classes ?? "", ...row.cells.map((content, column) => {
      const cell = element("td", "", content);
      cell.dataset.heading = headings[column];
      return cell;
    }))))));
}

/** @param {Node} node @returns {string} */
const identity = (node) => node.nodeName + (node instanceof HTMLElement ? " " + (node.dataset.key ?? "") : "");

/** @param {Node} node @returns {boolean} */
function isInUse(node) {
  const selection = getSelection();
  return node.contains(document.activeElement) || !!selection && !selection.isCollapsed && selection.containsNode(node, true);
}

/**
 * Makes an element's children look like the wanted ones, and keeps every node that it can, so that selection, focus and scrolling stay.
 * @param {Node} parent
 * @param {Child[]} children
 * @returns {void}
 */
export function redraw(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = Map.groupBy(parent.childNodes, identity);
  const nodes = [...element("div", "", ...children).childNodes].map((wanted) => {
    const known = spare.get(identity(wanted))?.shift();
    if (known) update(known, wanted);
    return known ?? wanted;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    // Moving a node ends its focus and selection, so those before it are moved instead.
    else if (node.parentNode === parent && isInUse(node)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} known @param {Node} wanted @returns {void} */
function update(known, wanted) {
  if (known.isEqualNode(wanted)) return;
  if (!(known instanceof Element && wanted instanceof Element)) {
    known.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of known.getAttributeNames()) if (!wanted.hasAttribute(name)) known.removeAttribute(name);
  for (const {name, value} of wanted.attributes) if (known.getAttribute(name) !== value) known.setAttribute(name, value);
  redraw(known, [...wanted.childNodes]);
}
