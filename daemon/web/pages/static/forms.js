// Keeps what a person typed until it is accepted or discarded, and sends a form only once.

const FIELDS = "textarea:not([readonly]), input:not([type]), input[type=text]";
const DOUBLE_MS = 700;
const DOUBLE_PIXELS = 10;
const RESEND_MS = 5000;

function draftKey(field) {
  const { action, elements } = field.form;
  // The forms of a job share one address, and differ in their pause and their decision.
  return ["draft", action, elements.pause?.value, elements.decision?.value, postedFields(field.form).indexOf(field)].join(" ");
}

function postedFields(within) {
  return [...within.querySelectorAll(FIELDS)].filter((field) => field.form?.method === "post");
}

// On a refusal page a field starts with the refused text, and `data-first` has what it held before.
function firstValue(field) {
  return field.dataset.first ?? field.defaultValue;
}

function isTyped(field) {
  return field.value.trim() !== firstValue(field).trim();
}

function reveal(field) {
  field.closest("details")?.setAttribute("open", "");
}

document.addEventListener("input", ({ target }) => {
  sessionStorage.removeItem("last press");
  if (!target.matches(FIELDS) || target.form?.method !== "post") return;
  target.form.querySelector(".unsent")?.setAttribute("hidden", "");
  if (isTyped(target)) sessionStorage.setItem(draftKey(target), target.value);
  else sessionStorage.removeItem(draftKey(target));
});

document.addEventListener("reset", ({ target: form }) => {
  for (const field of postedFields(form)) {
    field.defaultValue = firstValue(field);
    sessionStorage.removeItem(draftKey(field));
  }
  form.querySelector(".unsent")?.setAttribute("hidden", "");
  form.closest("details")?.removeAttribute("open");
  form.closest("article")?.focus();
});

document.addEventListener("DOMContentLoaded", () => {
  const sent = JSON.parse(sessionStorage.getItem("sent drafts")) ?? [];
  sessionStorage.removeItem("sent drafts");
  const wasAccepted = isAfterForm() && !location.pathname.endsWith("/sign-in");
  if (wasAccepted) sent.forEach((key) => sessionStorage.removeItem(key));
  for (const field of postedFields(document)) {
    field.value = sessionStorage.getItem(draftKey(field)) ?? field.value;
    if (isTyped(field)) reveal(field);
  }
});

// The second half of a double click may land on the next page, where another card's button is in the same spot.
let latestPress = null;

function isDouble(press) {
  const last = JSON.parse(sessionStorage.getItem("last press"));
  latestPress = { ...press, at: Date.now() };
  if (!last || Math.abs(latestPress.at - last.at) > DOUBLE_MS) return false;
  return press.key ? press.key === last.key : Math.hypot(press.x - last.x, press.y - last.y) < DOUBLE_PIXELS;
}

document.addEventListener("click", (event) => {
  const isByPointer = event.detail > 0;
  if (isByPointer && isDouble({ x: event.clientX, y: event.clientY })) event.preventDefault();
});

// Returns the typed text that this form would pass over, if it approves what was first proposed.
function passedOver(form, button) {
  const approves = form.action.endsWith("/approve") || button?.value === "approve";
  if (!approves || postedFields(form).length) return undefined;
  return postedFields(form.closest("article, section")).find(isTyped);
}

let sentAt = -Infinity;
addEventListener("pageshow", () => (sentAt = -Infinity));

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (performance.now() - sentAt < RESEND_MS) return event.preventDefault();
  const typed = passedOver(form, event.submitter);
  if (typed) {
    event.preventDefault();
    reveal(typed);
    typed.form.querySelector(".unsent")?.removeAttribute("hidden");
    typed.form.scrollIntoView({ block: "nearest" });
    return typed.focus();
  }
  sentAt = performance.now();
  if (form.action.endsWith("/sign-out")) return sessionStorage.clear();
  sessionStorage.setItem("last press", JSON.stringify(latestPress));
  sessionStorage.setItem("sent drafts", JSON.stringify(postedFields(form).map(draftKey)));
});
