// Runs a questionnaire that Elicitlab exported. It needs no library, in a browser or in Node.
//
// A `history` lists the screens shown so far: what `nextScreen` gave, with the user's `answers`
// added, such as {"318": "liked", "356": "disliked"}. A tap, a preferred item and a picked tag are
// "liked". Leave out what the user did not know or choose.

const RESPONSES = ["liked", "disliked", "unknown"];
const response = (screen, id) => (screen && Object.hasOwn(screen.answers, id) ? screen.answers[id] : "unknown");

function check({ shown, answers }) {
  const fits = ([id, said]) => shown.includes(id) && RESPONSES.includes(said);
  if (answers && Object.entries(answers).every(fits)) return;
  throw new Error(`answers must map ids of ${JSON.stringify(shown)} to ${RESPONSES.join(" or ")}, not ${JSON.stringify(answers)}`);
}

/** The next screen as {stage, kind, shown, at_most}, or null when the interview is over. */
export function nextScreen({ stages }, history) {
  history.forEach(check);
  for (const [stage, { ask, shown, screens, nodes }] of stages.entries()) {
    const done = history.filter((screen) => screen.stage === stage).length;
    let skip = done;
    for (let node = nodes[0]; node && done < screens; ) {
      const own = node.ask.slice(skip * shown, (skip + 1) * shown);
      if (own.length) return { stage, kind: ask.kind, shown: own, at_most: ask.at_most ?? null };
      skip -= Math.ceil(node.ask.length / shown);
      const asked = history.find((screen) => screen.stage === node.on_stage && screen.shown.includes(node.on));
      node = nodes[node.next[response(asked, node.on)]];
    }
  }
  return null;
}

/** The ids of the best items. `attributes` holds what you know of the user, such as {country: "DE"}. */
export function recommend({ recommender: model }, history, count = 10, attributes = {}) {
  history.forEach(check);
  const observed = Object.entries(model.attributes).flatMap(([name, bands]) => {
    const own = bands.find((band) => holds(band, attributes[name] ?? null)) ?? bands.find(takesOthers);
    return bands.filter((band) => band.index !== null).map((band) => ({ ...band, value: band === own, own_items: [] }));
  });
  const answered = new Set();
  for (const screen of history) {
    const same = (each) => each.stage === screen.stage && each.shown.join("\n") === screen.shown.join("\n");
    for (const feature of model.screens.find(same).features) {
      const said = response(screen, feature.about);
      if (said !== "unknown" || !model.ignores_unknown) observed.push({ ...feature, value: feature.responses.includes(said) });
    }
    if (screen.kind !== "tags") screen.shown.filter((id) => response(screen, id) !== "unknown").forEach((id) => answered.add(id));
  }
  // No item is predicted from its own response.
  const [usual, asked] = [regress(model, observed), new Set(observed.flatMap((each) => each.own_items))];
  const score = (id, n) => (asked.has(id) ? regress(model, observed.filter((each) => !each.own_items.includes(id))) : usual)(n);
  const scored = model.items.map((id, n) => [id, score(id, n)]).filter(([id]) => !answered.has(id));
  return scored.sort((a, b) => b[1] - a[1]).slice(0, count).map(([id]) => id);
}

const takesOthers = ({ equals, above, up_to, missing }) => [equals, above, up_to, missing].every((rule) => rule === null);

function holds({ equals, above, up_to, missing }, value) {
  if (value === null || equals !== null) return value === null ? missing : value === equals;
  return (above !== null || up_to !== null) && value > (above ?? -Infinity) && value <= (up_to ?? Infinity);
}

/** Solves the ridge regression on the observed features. Gives a function from an item's place to its score. */
function regress({ together, sums, users, ridge, prior, target_means, item_factors }, observed) {
  const share = ({ index: a }, { index: b }) => together[Math.max(a, b)][Math.min(a, b)] / users;
  const rows = observed.map((f) => [...observed.map((g) => share(f, g) - share(f, f) * share(g, g) + (f === g ? ridge : 0)), f.value - share(f, f)]);
  rows.forEach((_, n) => {
    const pivot = (rows[n] = rows[n].map((x) => x / rows[n][n]));
    rows.forEach((row, m) => (rows[m] = m === n ? row : row.map((x, k) => x - row[n] * pivot[k])));
  });
  const target = (t) => observed.reduce((sum, f, n) => sum + rows[n].at(-1) * (sums[f.index][t] / users - share(f, f) * target_means[t]), prior[t]);
  const factors = item_factors && prior.map((_, t) => target(t));
  return (n) => (factors ? item_factors[n].reduce((sum, x, t) => sum + x * factors[t], 0) : target(n));
}
