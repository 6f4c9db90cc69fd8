// "Take the interview". It follows `questionnaire.mjs` in one module, and `figures.js` gives `unpack` and `element`.
const root = document.getElementById("interview");
const { questionnaire, isWhole } = await unpack(root);
const [asking, advising] = root.querySelectorAll(".part");
const titleOf = (id) => (Object.hasOwn(questionnaire.titles, id) ? questionnaire.titles[id] : `Item ${id}`);
const button = (text, onclick, className = "") => Object.assign(element("button", className, text), { onclick });
const liked = (ids) => Object.fromEntries(ids.map((id) => [id, "liked"]));
let screens = [];
let listed = [];

function answer(screen, answers) {
  screens.push({ ...screen, answers });
  show({ focus: true });
}

function grid(screen, label) {
  const most = questionnaire.stages[screen.stage].ask.at_most ?? Infinity;
  const chosen = new Set();
  const tiles = screen.shown.map((id) => Object.assign(button(label(id), () => toggle(id)), { ariaPressed: false }));
  function toggle(id) {
    if (!chosen.delete(id)) chosen.add(id);
    tiles.forEach((tile, n) => {
      tile.ariaPressed = chosen.has(screen.shown[n]);
      tile.disabled = chosen.size >= most && !chosen.has(screen.shown[n]);
    });
    advise([...screens, { ...screen, answers: liked([...chosen]) }]);
  }
  const prompt = most < Infinity ? `Pick up to ${most} that you like.` : "Pick all that you like.";
  return [prompt, tiles, [button("Next", () => answer(screen, liked([...chosen])), "primary")]];
}

// Each kind of question gives its prompt, its choices, and the buttons below them.
const kinds = {
  pick: (screen) => grid(screen, titleOf),
  tags: (screen) => grid(screen, (tag) => tag),
  pair: (screen) => [
    "Which do you prefer?",
    screen.shown.map((id) => button(titleOf(id), () => answer(screen, liked([id])))),
    [button("Neither", () => answer(screen, {}))],
  ],
  rate(screen) {
    const [id] = screen.shown;
    const choices = [["I like it", "liked"], ["I don't like it", "disliked"], ["I don't know it", "unknown"]];
    // On implicit data nobody dislikes anything.
    const offered = choices.filter(([, said]) => said !== "disliked" || questionnaire.liked_above !== null);
    return [titleOf(id), offered.map(([text, said]) => button(text, () => answer(screen, { [id]: said }))), []];
  },
};

function advise(answered) {
  if (!questionnaire.recommender) {
    const why = isWhole ? "This experiment's recommender cannot be exported" : "The recommender is too large for a report";
    return advising.replaceChildren(element("p", "note", `${why}, so there are only the questions here.`));
  }
  const ids = recommend(questionnaire, answered);
  const entry = (id) => element("li", "", titleOf(id), answered.length && !listed.includes(id) ? element("mark", "", "new") : "");
  const heading = answered.length ? "Your recommendations" : "Recommendations before any answer";
  advising.replaceChildren(element("h3", "", heading), element("ol", "", ...ids.map(entry)));
  listed = ids;
}

function show({ focus }) {
  const screen = nextScreen(questionnaire, screens);
  const [prompt, choices, actions] = screen ? kinds[screen.kind](screen) : ["That was the last question.", [], []];
  const restart = () => {
    screens = [];
    show({ focus: true });
  };
  const heading = Object.assign(element("p", "prompt", prompt), { tabIndex: -1 });
  asking.replaceChildren(
    element("h3", "", screen ? `Screen ${screens.length + 1}` : "Done"),
    heading,
    element("div", "choices", ...choices),
    element("div", "actions", ...actions, screens.length ? button("Start again", restart) : ""),
  );
  if (focus) heading.focus({ preventScroll: true });
  advise(screens);
}

if (isWhole) {
  const href = URL.createObjectURL(new Blob([JSON.stringify(questionnaire)], { type: "application/json" }));
  root.querySelector(".note").append(" ", Object.assign(element("a", "", "Download questionnaire.json"), { href, download: "questionnaire.json" }));
}
show({ focus: false });
