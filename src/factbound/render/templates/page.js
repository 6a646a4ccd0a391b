// Citations work without this: a link shows its card through :target. Here cards open beside their sentence.
(() => {
  const HOVER_DELAY = 350, LEAVE_DELAY = 250, EDGE = 12;
  const target = (link) => document.getElementById(link.hash.slice(1));
  let shown = null, pointer = {}, timer;

  function close() {
    clearTimeout(timer);
    if (!shown) return;
    shown.card.classList.remove("open", "beside");
    shown.card.removeAttribute("style");
    shown.opener.removeAttribute("aria-expanded");
    document.querySelectorAll(".premise").forEach((sentence) => sentence.classList.remove("premise"));
    shown = null;
  }

  function dismiss() {
    if (shown?.card.contains(document.activeElement)) shown.opener.focus({ preventScroll: true });
    close();
    if (document.querySelector(".passage:target")) location.hash = "/";
  }

  function place(card, opener) {
    const box = opener.getBoundingClientRect(), width = document.documentElement.clientWidth;
    if (width <= 600) {
      const hidden = box.bottom + EDGE - card.getBoundingClientRect().top;
      if (hidden > 0 && shown.pinned) scrollBy(0, Math.min(hidden, box.top - EDGE));
      return;
    }
    card.classList.add("beside");
    const below = innerHeight - box.bottom, under = below >= card.offsetHeight + EDGE || below >= box.top;
    card.style.maxHeight = `${Math.max((under ? below : box.top) - 2 * EDGE, 160)}px`;
    const left = Math.min(box.left + (box.width - card.offsetWidth) / 2, width - card.offsetWidth - EDGE);
    card.style.left = `${Math.max(left, EDGE)}px`;
    card.style.top = `${scrollY + (under ? box.bottom + 6 : box.top - card.offsetHeight - 6)}px`;
  }

  function open(card, opener, pinned) {
    close();
    shown = { card, opener, pinned };
    const seenIn = card.querySelector(".seen-in:not(:has(img))");
    if (seenIn) seenIn.append(target(seenIn).querySelector("img").cloneNode());
    for (const premise of card.querySelectorAll(".premises a")) {
      document.querySelector(`.cited[href="${premise.hash}"]`)?.classList.add("premise");
    }
    card.classList.add("open");
    opener.setAttribute("aria-expanded", "true");
    place(card, opener);
    if (pinned) card.focus({ preventScroll: true });
  }

  function enlarge(picture) {
    const dialog = Object.assign(document.createElement("dialog"), { className: "enlarged" });
    dialog.append(picture.cloneNode(true));
    dialog.addEventListener("close", () => dialog.remove());
    document.body.append(dialog);
    dialog.showModal();
  }

  // A copy of this file that was sent on has no sources beside it, and keeps no link to them.
  const stored = document.querySelectorAll('a[href^="sources/"]');
  const unlink = () => stored.forEach((link) => (link.closest(".origin") ? link.remove() : link.replaceWith(...link.childNodes)));
  if (stored.length && location.protocol === "file:") Object.assign(new Image(), { onerror: unlink, src: "sources/.here.svg" });
  else if (!/\/api\/runs\/[^/]+\/files\//.test(location.pathname)) unlink();

  // The server's page makes the changes, and then shows the report again where it was.
  if (parent === window) document.querySelectorAll(".change").forEach((control) => control.remove());
  if (/^#y=\d/.test(location.hash)) addEventListener("load", () => scrollTo(0, parseFloat(location.hash.slice(3))));

  addEventListener("click", (event) => {
    const link = event.target.closest("a"), picture = event.target.closest(".crop, .picture img");
    if (event.target.closest(".enlarged")) {
      event.target.closest(".enlarged").close();
    } else if (event.target.matches(".change")) {
      parent.postMessage({ kind: event.target.value, ...event.target.dataset, scroll: scrollY }, location.origin);
    } else if (picture) {
      enlarge(picture);
    } else if (parent !== window && link?.matches('[href^="/#/source?"]') && !(event.ctrlKey || event.metaKey)) {
      event.preventDefault(); // the server's page shows the source, since this frame cannot reach the API
      parent.postMessage({ kind: "source", link: link.hash }, location.origin);
    } else if (link?.matches(".cited")) {
      event.preventDefault();
      if (event.detail && !getSelection().isCollapsed) return;
      if (shown?.pinned && shown.opener === link) dismiss();
      else open(target(link), link, true);
    } else if (shown && link?.matches(".premises a")) {
      event.preventDefault();
      const sentence = document.querySelector(`.cited[href="${link.hash}"]`);
      const visible = sentence && !sentence.closest("details:not([open])");
      if (visible) sentence.scrollIntoView({ block: "nearest" });
      open(target(link), visible ? sentence : shown.opener, true);
    } else if (shown && link?.matches(".close")) {
      event.preventDefault();
      dismiss();
    } else if (link?.matches('[href^="#"]') || !event.target.closest(".passage")) {
      close();
    }
  });

  // Not pointerover: text that scrolls under a resting pointer should open nothing.
  addEventListener("pointermove", (event) => {
    if (event.pointerType !== "mouse" || event.buttons || shown?.pinned || event.target.closest(".enlarged")) return;
    if (event.screenX === pointer.screenX && event.screenY === pointer.screenY) return;
    pointer = event;
    clearTimeout(timer);
    const link = event.target.closest(".cited");
    if (link && link !== shown?.opener) timer = setTimeout(open, HOVER_DELAY, target(link), link, false);
    else if (!link && !event.target.closest(".passage")) timer = setTimeout(close, LEAVE_DELAY);
  });

  addEventListener("keydown", (event) => {
    if (document.querySelector(".enlarged")) return;
    if (event.key === "Escape") dismiss();
    if (event.key !== "Tab" || !shown?.card.contains(event.target)) return;
    // Tabbing out of a card goes on from its sentence, not from the end of the page.
    const links = [...shown.card.querySelectorAll("a, button, summary")].filter((each) => each.checkVisibility());
    const ends = event.shiftKey ? [shown.card, links[0]] : [links.at(-1)];
    if (ends.includes(event.target)) dismiss();
  });

  const entries = [...document.querySelectorAll(".contents li a")];
  addEventListener("scroll", () => {
    const current = entries.findLast((entry) => target(entry).getBoundingClientRect().top < innerHeight / 3);
    for (const entry of entries) entry.ariaCurrent = entry === current ? "true" : null;
  }, { passive: true });
})();
