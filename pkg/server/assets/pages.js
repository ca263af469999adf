// Keeps a page up to date, and sends its forms without leaving it. Every page works without this.
// Text from a run enters the page only as textContent, or as HTML that the server has escaped.

const GESTURE = 800; // the longest that a double click lasts, in milliseconds
const LOST = "The server cannot be reached, so this page may be out of date. Trying again…";
const main = document.querySelector("main"), notice = document.getElementById("notice"), composer = document.getElementById("composer");
let timer, asked = 0, armedAt = 0, pressed = false;

const toEnd = () => window.scrollTo(0, document.body.scrollHeight);
const atEnd = () => window.innerHeight + window.scrollY > document.body.scrollHeight - 80;
const choices = () => [...main.querySelectorAll("#acts > section, .progress form")].map(idOf).join();
const parse = (text) => new DOMParser().parseFromString(text, "text/html");

// show takes in a page from the server, if it is a newer form of this one.
function show(page, answering) {
  const next = page.querySelector("main");
  if (!next || idOf(next) !== idOf(main) || page.getElementById("refusal")) return false;
  const following = composer && atEnd() && getSelection().type !== "Range", before = choices();
  document.title = page.title;
  morph(main, next, answering);
  restoreDrafts();
  // A button that has just come under the pointer is not the one that the reader aims at.
  if (choices() !== before) {
    armedAt = performance.now() + GESTURE;
    main.querySelectorAll("#acts button, .progress button").forEach((button) => button.animate({ opacity: [0.55, 0.55] }, GESTURE));
  }
  if (following) toEnd();
  return true;
}

function watch(took = 0) {
  clearTimeout(timer);
  const delay = main.querySelector("[data-refresh]")?.dataset.refresh;
  if (delay) timer = setTimeout(refresh, Math.max(delay, Math.min(3 * took, 10000)));
}

async function refresh() {
  if (document.hidden) return watch();
  const started = performance.now(), turn = ++asked;
  const address = new URL(main.querySelector("[data-address]")?.dataset.address ?? location.href, location.href);
  address.searchParams.delete("acted");
  for (const step of main.querySelectorAll(".nested > details[open]")) {
    if (toggled.has(step)) address.searchParams.append("open", step.dataset.path);
  }
  try {
    const response = await fetch(address, { signal: AbortSignal.timeout(10000) });
    const page = parse(await response.text());
    if (turn !== asked) return; // a form has been answered meanwhile, and that goes on watching
    if (response.status === 401) return location.reload();
    if (notice.textContent === LOST) notice.textContent = "";
    // Nothing moves between the press of a button and its release.
    if (!pressed && !show(page, false)) notice.textContent = page.getElementById("refusal")?.textContent ?? LOST;
    watch(performance.now() - started);
  } catch {
    notice.textContent = LOST;
    watch(500);
  }
}

async function send(form, button) {
  const fields = new FormData(form, button), message = form === composer && fields.get("message");
  const body = form.hasAttribute("enctype") ? fields : new URLSearchParams(fields);
  const response = await fetch(form.getAttribute("action"), { method: "POST", body, headers: { "X-Requested-With": "fetch" } });
  if (response.status === 401) return location.reload(); // the draft outlasts the sign-in
  if (response.redirected && form.getAttribute("data-send") === "leave") {
    saveDraft(form, true);
    location.assign(response.url);
    return new Promise((done) => setTimeout(done, 10000)); // still busy while the next page loads
  }
  const page = parse(await response.text());
  if (response.redirected && message) {
    const field = composer.querySelector("[name=message]");
    if (field.value.startsWith(message)) field.value = field.value.slice(message.length);
    history.replaceState(null, "", response.url);
    saveDraft(form, true);
  }
  asked++;
  if (!show(page, true)) {
    notice.textContent = page.getElementById("refusal")?.textContent ?? `That did not work: the answer had the status ${response.status}.`;
  }
  main.querySelector(".field:has(.fault:not(:empty)) :is(textarea, select, input:not([type=hidden]))")?.focus();
  if (message) toEnd();
  watch();
}

// One gesture sends one form, once.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (idOf(form) === "signout") stored((storage) => storage.clear());
  if (!form.hasAttribute("data-send")) return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy") || (form.closest("#acts, .progress") && performance.now() < armedAt)) return;
  // The server reports every fault at once, but it would take what is no number for an empty field.
  const garbled = [...typedInto(form)].find((field) => field.validity.badInput);
  if (garbled) return garbled.reportValidity();
  form.setAttribute("aria-busy", "true");
  notice.textContent = "";
  try {
    await send(form, event.submitter);
  } catch {
    notice.textContent = "The server cannot be reached. What you typed is still here; please try again in a moment.";
  }
  form.removeAttribute("aria-busy");
});
window.addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => form.removeAttribute("aria-busy")));

document.addEventListener("click", async (event) => {
  // The second click of a double click, which may have begun on another page.
  if (event.detail > 1 && event.target.closest("#acts button, .progress button")) event.preventDefault();
  if (event.target.matches("form[data-send=leave] button")) event.target.formNoValidate = true;
  if (!event.target.matches(".copy")) return;
  const button = event.target, code = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    getSelection().selectAllChildren(code); // a page that is not on HTTPS has no clipboard
    if (!document.execCommand("copy")) return;
  }
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
});
document.addEventListener("pointerdown", (event) => (pressed = event.button === 0 && event.target.closest("a, button, summary") !== null));
for (const end of ["pointerup", "pointercancel"]) document.addEventListener(end, () => setTimeout(() => (pressed = false)));

// Enter sends a message, and with Ctrl or Cmd any form.
document.addEventListener("keydown", (event) => {
  const field = event.target;
  if (event.key !== "Enter" || event.isComposing || event.shiftKey || !field.matches("textarea")) return;
  if (event.ctrlKey || event.metaKey || (field.form === composer && field.name === "message")) {
    event.preventDefault();
    field.form.querySelector("button.main").click();
  }
});

document.documentElement.classList.add("scripted");
restoreDrafts();
if (composer) toEnd();
watch();
