// Keeps the page of a queued or running job current. Without this script, its Refresh link does that.
// The link is marked `data-live` only on a page that has nothing to type in, so nothing typed is replaced.
// Its value is the milliseconds between two looks.

const FOCUSABLE = "main :is(a, button, summary)";
let shown = document.querySelector("main").innerHTML;

function replaceContent(fresh) {
  const focused = document.activeElement.closest(FOCUSABLE)?.textContent;
  for (const { id } of document.querySelectorAll("main details[id][open]")) {
    fresh.querySelector(`#${id}`)?.setAttribute("open", "");
  }
  document.querySelector("main").replaceChildren(...fresh.childNodes);
  [...document.querySelectorAll(FOCUSABLE)].find((one) => one.textContent === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const link = document.querySelector("a[data-live]");
  if (!link) return;
  // A daemon that restarts gives no answer for a while. The next look may get one.
  const text = document.hidden ? "" : await fetch(link.href, { redirect: "error" })
    .then((response) => (response.ok ? response.text() : ""))
    .catch(() => "");
  const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("main");
  if (fresh && fresh.innerHTML !== shown) {
    shown = fresh.innerHTML;
    replaceContent(fresh);
  }
  refreshLater();
}

function refreshLater() {
  const link = document.querySelector("a[data-live]");
  if (link) setTimeout(refresh, Number(link.dataset.live));
}

refreshLater();
