// Keeps pages up to date, and streams a chat's replies. Every page works without it.
// Text from a run enters the page only as textContent, or as HTML that the server has escaped.
"use strict";

const composer = document.getElementById("composer");
const liveSelector = composer ? "#turns" : "main";
let shown = document.querySelector(liveSelector).innerHTML;
let timer;

const busy = (form) => form?.getAttribute("aria-busy") === "true";
const toEnd = () => window.scrollTo(0, document.body.scrollHeight);
const atEnd = () => window.innerHeight + window.scrollY > document.body.scrollHeight - 80;

// refresh takes the live part of the page from the server again, and keeps the reader's place in it.
async function refresh() {
  try {
    const response = await fetch(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.status === 401) return location.reload();
    const live = document.querySelector(liveSelector), next = page.querySelector(liveSelector);
    if (response.ok && next && next.innerHTML !== shown && !busy(composer) && getSelection().type !== "Range") {
      shown = next.innerHTML;
      document.title = page.title;
      replace(live, next);
    }
  } catch {
    // The server may be restarting; the next try will tell.
  }
  watch();
}

function replace(live, next) {
  const stepOf = (details) => details.querySelector(".detail")?.id;
  const opened = new Set([...live.querySelectorAll("details[open]")].map(stepOf));
  const focused = document.activeElement, following = composer && atEnd();
  const focusedStep = focused.matches("summary") && stepOf(focused.parentElement);
  live.replaceChildren(...next.childNodes);
  for (const details of live.querySelectorAll("details")) {
    details.open ||= opened.has(stepOf(details));
    if (stepOf(details) === focusedStep) details.querySelector("summary").focus({ preventScroll: true });
  }
  if (focused.id) document.getElementById(focused.id)?.focus({ preventScroll: true });
  if (following) toEnd();
}

function watch() {
  clearTimeout(timer);
  const delay = document.querySelector("[data-refresh]")?.dataset.refresh;
  if (delay) timer = setTimeout(() => (document.hidden ? watch() : refresh()), delay);
}

function bubble(className, text) {
  const box = document.getElementById("turns").appendChild(document.createElement("div"));
  const paragraph = box.appendChild(document.createElement("p"));
  box.className = className;
  paragraph.className = "text";
  paragraph.textContent = text;
  return paragraph;
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece; !(piece = await reader.read()).done; ) {
    const frames = (rest + piece.value).split("\n\n");
    rest = frames.pop();
    for (const frame of frames) {
      const match = /^event: (\w+)\ndata: (.*)$/s.exec(frame);
      if (match) yield [match[1], JSON.parse(match[2])];
    }
  }
}

async function send() {
  const field = composer.querySelector("[name=message]"), fault = composer.querySelector(".fault");
  const address = composer.getAttribute("action"), message = field.value;
  const body = new URLSearchParams(new FormData(composer));
  bubble("said", message);
  const reply = bubble("reply running", "");
  field.value = fault.textContent = shown = "";
  history.replaceState(null, "", address);
  toEnd();
  let accepted = false;
  try {
    const response = await fetch(address, { method: "POST", body, headers: { Accept: "text/event-stream" } });
    if (!(accepted = response.ok)) throw new Error((await response.json()).error);
    for await (const [name, data] of events(response)) {
      const following = atEnd();
      if (name === "delta" && data.text) reply.append(data.text);
      else reply.textContent = data.output || data.note || "";
      if (following) toEnd();
    }
  } catch (error) {
    // A message that was accepted gets its reply from the refresh, even if the stream broke.
    if (!accepted) {
      fault.textContent = "Not sent: " + error.message;
      field.value ||= message;
      reply.parentElement.previousElementSibling.remove();
      reply.parentElement.remove();
    }
  }
  reply.dataset.refresh = 1000;
  composer.removeAttribute("aria-busy");
  field.focus();
  await refresh();
}

// One press sends a form once.
document.addEventListener("submit", (event) => {
  const form = event.target, again = busy(form);
  if (again || form === composer) event.preventDefault();
  if (again) return;
  form.setAttribute("aria-busy", "true");
  if (form === composer) send();
});
window.addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => form.removeAttribute("aria-busy")));

// Enter sends a message, and with Ctrl or Cmd any form.
document.addEventListener("keydown", (event) => {
  const field = event.target;
  if (event.key !== "Enter" || event.isComposing || event.shiftKey || !field.matches("textarea")) return;
  if (event.ctrlKey || event.metaKey || (field.form === composer && field.name === "message")) {
    event.preventDefault();
    HTMLFormElement.prototype.requestSubmit.call(field.form);
  }
});

if (composer) toEnd();
watch();
