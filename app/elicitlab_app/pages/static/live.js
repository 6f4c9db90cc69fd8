// Keeps the element marked `data-live` up to date, and shows the whole page anew once it is gone.
async function refresh() {
  try {
    const reply = await fetch(location.href);
    if (reply.status < 429) {
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      const [shown, fresh] = [document, page].map((each) => each.querySelector("[data-live]"));
      if (!fresh) return location.reload();
      if (!fresh.isEqualNode(shown)) shown.replaceWith(fresh);
    }
  } catch {
    // The service may be restarting.
  }
  setTimeout(refresh, 1000);
}
if (document.querySelector("[data-live]")) setTimeout(refresh, 500);
