// Keeps what is typed into a form for as long as the tab is open, through Back, a reload and a sign-in.

const typedInto = (form) => form.querySelectorAll("textarea, select, input:not([type=hidden], [type=file])");
const restored = new WeakSet();

// A browser may refuse the storage, or have no room in it. The page works without.
function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

function saveDraft(form, sent) {
  const key = form?.getAttribute("data-draft");
  if (!key) return;
  const values = [...typedInto(form)].map((field) => [field.name, field.type === "checkbox" ? field.checked : field.value]);
  stored((storage) => storage.setItem(key, JSON.stringify({ sent, values })));
}

// What has been sent comes back only to a reader who goes Back.
function restoreDrafts() {
  const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  for (const form of document.querySelectorAll("form[data-draft]")) {
    const draft = !restored.has(form) && stored((storage) => JSON.parse(storage.getItem(form.getAttribute("data-draft"))));
    restored.add(form);
    if (!draft || (draft.sent && !cameBack)) continue;
    const values = new Map(draft.values);
    for (const field of typedInto(form)) {
      if (values.has(field.name)) field[field.type === "checkbox" ? "checked" : "value"] = values.get(field.name);
    }
  }
}

document.addEventListener("input", (event) => saveDraft(event.target.form, false));
