// Keys for the inbox. Everything also works without this script.
// A key acts on the proposal that has the focus. Where a slip would cost much, it only moves the focus to the button.

function move(card, by) {
  const cards = [...document.querySelectorAll("article")];
  const next = cards[card ? cards.indexOf(card) + by : 0];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

function press(control) {
  if (control.tagName !== "SUMMARY") return control.click();
  control.parentElement.open = true;
  control.parentElement.querySelector("textarea, input:not([type=hidden])").focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const card = target.closest("article");
  if (target.matches("textarea, input")) {
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) target.form.querySelector("button").click();
    if (key === "Escape" && card && !event.isComposing) {
      target.closest("details").open = false;
      card.focus();
    }
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || !/^[a-zA-Z]$/.test(key)) return;
  if (key === "j" || key === "k") return move(card, key === "j" ? 1 : -1);
  const scope = key === "u" ? document : target.closest(key === "A" ? "section" : "article");
  const control = scope?.querySelector(`[data-key="${key}"], [data-key="focus-${key}"]`);
  // A key that is held down would go on to decide the next page's proposal.
  if (!control || event.repeat) return;
  event.preventDefault();
  if (control.dataset.key === key) press(control);
  else control.focus();
});

// A double click must not send a decision twice.
document.addEventListener("submit", (event) => {
  if (event.target.dataset.sent) event.preventDefault();
  event.target.dataset.sent = "yes";
  setTimeout(() => delete event.target.dataset.sent, 3000);
});
