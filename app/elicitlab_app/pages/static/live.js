// Keeps the element marked `data-live` up to date, and shows the whole page anew once it is gone.
const [PAUSE_MS, PATIENCE_MS] = [1500, 10_000];

async function refresh() {
  const { reply, page } = await fetchPage(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (reply.status >= 429) throw new Error(reply.statusText);
  const fresh = page.querySelector("[data-live]");
  if (fresh) update(document.querySelector("[data-live]"), fresh);
  else location.reload();
}

async function keepFresh() {
  if (!document.hidden) {
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepFresh, PAUSE_MS);
}

if (document.querySelector("[data-live]")) setTimeout(keepFresh, 500);

