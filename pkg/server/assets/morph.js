// Brings the page in line with a newer one from the server by changing only what differs. What belongs
// to the reader is left alone: typed text, focus, selection, scrolling, and what they have opened.
"use strict";

// A form's fields hide its properties of the same name, so attributes are read by method.
const idOf = (node) => node.nodeType === Node.ELEMENT_NODE && node.getAttribute("id");
const toggled = new WeakSet();
document.addEventListener("click", (event) => {
  const summary = event.target.closest("summary");
  if (summary) toggled.add(summary.parentElement);
});

// answering says that next is the answer to a form. Only that changes the faults that a page shows.
function morph(old, next, answering) {
  if (old.isEqualNode(next)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return morphText(old, next.data);
  if (next.hasAttribute("data-same") || old.matches("noscript, .copy") || (old.matches(".fault") && !answering)) return;
  if (old.hasAttribute("data-first") && next.hasAttribute("data-first")) return extendLog(old, next);
  morphAttributes(old, next);
  if (!old.matches("textarea, select")) morphChildren(old, next, answering);
}

// A selection stays where it is in the part of a text that has not changed.
function morphText(old, text) {
  let same = 0;
  while (same < old.data.length && old.data[same] === text[same]) same++;
  old.replaceData(same, old.data.length - same, text.slice(same));
}

function morphAttributes(old, next) {
  const readers = old.matches("input:not([type=hidden])") ? ["value", "checked"] : ["open", "aria-busy"];
  for (const name of old.getAttributeNames()) {
    if (!readers.includes(name) && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const name of next.getAttributeNames()) {
    if (!readers.includes(name) && old.getAttribute(name) !== next.getAttribute(name)) old.setAttribute(name, next.getAttribute(name));
  }
  if (next.matches("details[open]") && !toggled.has(old)) old.open = true;
}

// Children are paired by id, or else by their order among those of their kind.
function morphChildren(old, next, answering) {
  const keyOf = (node) => node.nodeName + "#" + (idOf(node) || "");
  const unpaired = new Map([...old.childNodes].map((node) => [keyOf(node), []]));
  for (const node of [...old.childNodes].reverse()) unpaired.get(keyOf(node)).push(node);
  const pairs = [...next.childNodes].map((node) => [unpaired.get(keyOf(node))?.pop(), node]);
  for (const nodes of unpaired.values()) nodes.forEach((node) => old.removeChild(node));
  let at = old.firstChild;
  for (const [kept, node] of pairs) {
    // An element that is moved loses its focus and scrolling, so the white space around it moves instead.
    while (kept?.nodeType === Node.ELEMENT_NODE && at && at.nodeType !== Node.ELEMENT_NODE) at = at.nextSibling;
    if (kept && kept === at) at = at.nextSibling;
    else old.insertBefore(kept ?? node, at);
    if (kept) morph(kept, node, answering);
  }
}

// The server sends a log's last lines. They are added to those that the page has, so nothing moves under the reader.
function extendLog(log, next) {
  const lines = next.textContent.split("\n"), first = Number(next.dataset.first);
  const wanted = log.wanted ?? Number(log.dataset.first) + log.textContent.split("\n").length;
  const fresh = lines.slice(Math.max(0, wanted - first));
  if (fresh.length === 0) return;
  if (first > wanted) fresh.unshift(`[${first - wanted} lines are not shown]`);
  log.wanted = first + lines.length;
  const box = log.parentElement, height = box.scrollHeight, top = box.scrollTop; // which counts back from the end
  const reading = top < -4 || (getSelection().type === "Range" && log.contains(getSelection().anchorNode));
  log.append("\n" + fresh.join("\n"));
  if (reading) box.scrollTop = top - (box.scrollHeight - height);
  else if (log.childNodes.length > 100) log.firstChild.remove();
}
