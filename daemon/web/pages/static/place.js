// Keeps a person's place among the cards: after a decision, a reload, or a visit to another page.

const ENOUGH_PIXELS = 100;

function cards() {
  return [...document.querySelectorAll("article")];
}

function isOnScreen(card) {
  const { top, bottom, height } = card.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0) >= Math.min(ENOUGH_PIXELS, height - 1);
}

function goTo(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

// Whether a form has just led here.
function isAfterForm() {
  const [visit] = performance.getEntriesByType("navigation");
  return visit.type === "navigate" && visit.redirectCount > 0;
}

function placeKey() {
  const query = new URLSearchParams(location.search);
  query.delete("decided");
  query.delete("moved");
  return `place ${location.pathname}?${query}`;
}

let lastFocused = null;
document.addEventListener("focusin", ({ target }) => (lastFocused = target.closest("article") ?? lastFocused));
// Safari gives no focus to a link or a button that is clicked.
document.addEventListener("click", ({ target }) => (lastFocused = target.closest("article") ?? lastFocused));

function savePlace() {
  const all = cards();
  const card = lastFocused && isOnScreen(lastFocused) ? lastFocused : all.find(isOnScreen);
  const at = all.indexOf(card);
  // If this card is gone, the next one takes its place, or else the one before.
  const nearest = card ? [...all.slice(at), ...all.slice(0, at).reverse()] : [];
  const place = { ids: nearest.map(({ id }) => id), top: card?.getBoundingClientRect().top, scrollY };
  sessionStorage.setItem(placeKey(), JSON.stringify(place));
}

function restorePlace() {
  const place = JSON.parse(sessionStorage.getItem(placeKey()));
  const firstOf = (ids) => ids.map((id) => cards().find((card) => card.id === id)).find(Boolean);
  const query = new URLSearchParams(isAfterForm() ? location.search : "");
  const decided = query.get("decided") ?? query.get("moved") ?? "";
  const isNewVisit = performance.getEntriesByType("navigation")[0].type === "navigate";
  const named = firstOf([...decided.split(",").map((id) => `proposal-${id}`), isNewVisit && location.hash.slice(1)]);
  const card = named ?? firstOf(place?.ids ?? []);
  if (!card) {
    if (place && (isAfterForm() || !isNewVisit) && !location.hash) scrollTo(0, place.scrollY);
    return cards().find(isOnScreen)?.focus({ preventScroll: true });
  }
  history.scrollRestoration = "manual";
  if (place?.ids.length) scrollBy(0, card.getBoundingClientRect().top - place.top);
  if (card.id === place?.ids[0] && isOnScreen(card)) card.focus({ preventScroll: true });
  else goTo(card);
}

addEventListener("pagehide", savePlace);
addEventListener("pageshow", ({ persisted }) => {
  // An error is at the top of its page, and must be seen first.
  if (!persisted && !document.querySelector("[role=alert]")) restorePlace();
});
