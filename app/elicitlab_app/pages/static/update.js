// Fetches a page again, and brings the one on screen up to date with it.
async function fetchPage(url, options) {
  const reply = await fetch(url, options);
  return { reply, page: new DOMParser().parseFromString(await reply.text(), "text/html") };
}

// Changes only what differs, so that focus, selection and scroll stay. Nodes are matched by `id`.
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE || shown.nodeName !== fresh.nodeName) return shown.replaceWith(fresh);
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);

  const partsOf = (node) => [...node.childNodes].filter((part) => !node.matches("tbody") || part.id);
  const [old, wanted] = [partsOf(shown), partsOf(fresh)];
  const kept = old.filter((part) => !part.id || wanted.some(({ id }) => id === part.id));
  for (const part of old) if (!kept.includes(part)) part.remove();
  for (const part of wanted) {
    if (kept[0] && kept[0].id === part.id) update(kept.shift(), part);
    else shown.insertBefore(part, kept[0] ?? null);
  }
  for (const part of kept) part.remove();
}

