// Keys for the inbox. A key acts on the card that has the focus, and only while that card is on screen.
// Where a slip would cost much, it only moves the focus to the button.

function press(control) {
  if (control.tagName !== "SUMMARY") return control.click();
  control.parentElement.open = true;
  control.parentElement.querySelector("textarea, input:not([type=hidden])").focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const card = target.closest("article");
  if (target.matches("textarea, input, select")) {
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) target.form?.querySelector("button").click();
    if (key === "Escape" && card && !event.isComposing) {
      target.closest("details")?.removeAttribute("open");
      card.focus();
    }
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || !/^[a-zA-Z]$/.test(key)) return;
  const moves = key === "j" || key === "k";
  if (key !== "u" && !(card && isOnScreen(card))) {
    const visible = cards().find(isOnScreen);
    return moves ? goTo(visible ?? card ?? cards()[0]) : visible?.focus({ preventScroll: true });
  }
  if (moves) return goTo(cards()[cards().indexOf(card) + (key === "j" ? 1 : -1)]);
  const scope = key === "u" ? document : target.closest(key === "A" ? "section" : "article");
  const control = scope?.querySelector(`[data-key="${key}"], [data-key="focus-${key}"]`);
  // A key that is held down, or struck twice, would go on to decide the next page's proposal.
  if (!control || event.repeat || (control.tagName !== "SUMMARY" && isDouble({ key }))) return;
  event.preventDefault();
  if (control.dataset.key === key) return press(control);
  card.querySelector(".actions > details[open]")?.removeAttribute("open"); // An open form hides the buttons.
  control.focus();
});
