// Draws the figures that `elicitlab.report.figures` describes. Users' text only ever becomes text nodes.

/** The data that `charts.compressed` left on an element. */
function unpack({ dataset }) {
  const bytes = Uint8Array.from(atob(dataset.packed), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

(async () => {
  const root = document.getElementById("figures");
  const { figures, selectors, looks } = await unpack(root);

  // Every figure's rows begin with these columns.
  const [panel, series, position, amount, low, high] = d3.range(6).map((n) => (row) => row[n]);
  const names = looks.map((look) => look[0]);
  const color = { type: "categorical", domain: names, range: looks.map((look) => look[1]) };
  const symbol = { domain: names, range: looks.map((look) => look[2]) };
  const distinct = (rows, column) => [...new Set(rows.map(column))];
  const seriesIn = (rows) => names.filter((name) => rows.some((row) => series(row) === name));
  const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
  const shown = (cell) =>
    typeof cell !== "number" ? (cell ?? "–") : Math.abs(cell) < 1e4 ? digits.format(cell) : d3.format(",d")(cell);

  const titled = (figure) => (row) => row.map((cell, n) => `${figure.columns[n]}: ${shown(cell)}`).slice(1).join("\n");

  // Room for the intervals, but not so much that one wild interval flattens all the figures.
  function extent(figure, rows, spans) {
    const [least, most] = d3.extent([...rows.map(amount), ...(figure.zero ? [0] : [])]);
    const room = Math.max((most - least) / 2, d3.median(spans, (row) => high(row) - low(row)) ?? 0);
    const ends = spans.flatMap((row) => [Math.max(low(row), least - room), Math.min(high(row), most + room)]);
    return d3.extent([least, most, ...ends]);
  }

  function bars(figure, rows, width) {
    const [bands, inBand] = [distinct(rows, position), seriesIn(rows)];
    const at = { fy: position, y: series };
    const spans = figure.interval ? rows.filter((row) => low(row) !== null) : [];
    // Names that would leave the bars no room are wrapped, and their bands move apart.
    const longest = 6.6 * d3.max(bands, (band) => band.length);
    const room = Math.min(longest, 0.42 * width);
    const gap = 12 * Math.min(3, Math.ceil(longest / room));
    return {
      height: 44 + bands.length * (gap + 11 * inBand.length),
      marginLeft: 14 + room,
      marginTop: 6,
      x: { label: figure.columns[3], domain: extent(figure, rows, spans), grid: true, ticks: width / 110, inset: 8 },
      y: { type: "band", domain: inBand, axis: null, padding: 0.15 },
      fy: { domain: bands, label: null, paddingInner: gap / (gap + 11 * inBand.length) },
      marks: [
        Plot.axisFy({ anchor: "left", lineWidth: longest > room ? room / 13.5 : Infinity }),
        Plot.barX(rows, { ...at, x1: 0, x2: amount, fill: series, fillOpacity: 0.35 }),
        Plot.ruleX([0], { strokeOpacity: 0.5 }),
        Plot.ruleY(spans, { ...at, x1: low, x2: high, stroke: series, strokeWidth: 1.5, clip: true }),
        Plot.dot(rows, { ...at, x: amount, fill: series, symbol: series, r: 3 }),
        Plot.tip(rows, Plot.pointerY({ ...at, x: amount, title: titled(figure) })),
      ],
    };
  }

  function lines(figure, rows, width) {
    const [sorted, steps] = [d3.sort(rows, position), d3.sort(distinct(rows, position))];
    const at = { x: position, y: amount };
    const spans = figure.interval ? sorted.filter((row) => low(row) !== null) : [];
    const band = { x: position, y1: low, y2: high, clip: true };
    const few = steps.length <= width / 60;
    const spaced = figure.evenly_spaced
      ? { type: "point", ticks: steps.filter((_, n) => n % Math.ceil((60 * steps.length) / width) === 0) }
      : { ticks: few ? steps : width / 80 };
    return {
      x: { label: figure.columns[2], inset: 10, tickFormat: shown, ...spaced },
      y: { label: figure.columns[3], domain: extent(figure, rows, spans), grid: true, ticks: 6, inset: 8 },
      marks: [
        Plot.areaY(spans, { ...band, z: series, fill: series, fillOpacity: 0.09 }),
        figure.zero ? Plot.ruleY([0], { strokeOpacity: 0.5 }) : null,
        few ? Plot.ruleX(spans, { ...band, stroke: series, strokeOpacity: 0.35 }) : null,
        Plot.line(sorted, { ...at, z: series, stroke: series, strokeWidth: 1.6 }),
        Plot.dot(sorted, { ...at, fill: series, symbol: series, r: few ? 3.5 : 2 }),
        Plot.tip(sorted, Plot.pointer({ ...at, title: titled(figure) })),
      ],
    };
  }

  // Lines that are named at their ends, and marked by the advice.
  function curves(figure, rows, width) {
    const plain = lines(figure, rows, width);
    const [height, marginRight] = [250, Math.min(150, width / 3)];
    const [least, most] = plain.y.domain;
    const ends = d3.groups(rows, series).map(([, own]) => [...d3.greatest(own, position)]);
    // Names that would overlap are moved down.
    for (const [, together] of d3.groups(d3.sort(ends, (row) => -amount(row)), position))
      for (const [above, row] of d3.pairs(together)) row[3] = Math.min(amount(row), amount(above) - ((most - least) * 14) / (height - 80));
    const tone = { good: "#0a7560", bad: "#b8400f" };
    // Curves that share a tone keep their own colours, or they could not be told apart.
    const isAlone = (name) => ends.filter((row) => figure.tones[series(row)] === figure.tones[name]).length === 1;
    const range = names.map((name, n) => (isAlone(name) && tone[figure.tones[name]]) || color.range[n]);
    const text = (row) => ({ good: "✓ ", bad: "✗ " }[figure.tones[series(row)]] ?? "") + series(row);
    const labels = { x: position, y: amount, text, fill: series, dx: 12, textAnchor: "start", fontWeight: 600 };
    const fitted = { lineWidth: marginRight / 12.5, textOverflow: "ellipsis", stroke: "#fff" };
    const rings = [Plot.dot(figure.to_ship, { r: 8, stroke: tone.good }), Plot.text(figure.to_ship, { text: () => "ship", dy: -16, fill: tone.good })];
    const marks = [...plain.marks.slice(0, -1), ...rings, Plot.text(ends, { ...labels, ...fitted }), plain.marks.at(-1)];
    return { ...plain, height, marginRight, x: { ...plain.x, labelAnchor: "center" }, color: { ...color, range }, marks };
  }

  function stack(figure, rows, width) {
    const edges = { x1: (row) => position(row) - 0.42, x2: (row) => position(row) + 0.42 };
    const whole = (tick) => (Number.isInteger(tick) ? shown(tick) : "");
    const at = { ...edges, x: position, y: amount, fill: series, order: names, title: titled(figure) };
    return {
      height: 200,
      x: { label: figure.columns[2], ticks: width / 80, tickFormat: whole, tickSize: 0 },
      y: { label: figure.columns[3], ticks: 4, tickFormat: whole, tickSize: 0 },
      marks: [Plot.rectY(rows, { ...at, tip: true })],
    };
  }

  function table(columns, rows) {
    const numeric = columns.map((_, n) => n > 0 && rows.every((row) => /^[-+<\d–]/.test(shown(row[n]))));
    const line = (tag, cells) =>
      element("tr", "", ...cells.map((cell, n) => element(tag, numeric[n] ? "number" : "", shown(cell))));
    const body = element("tbody", "", ...rows.map((row) => line("td", row)));
    return element("div", "scroll", element("table", "", element("thead", "", line("th", columns)), body));
  }

  // The last two columns of a grid's rows are the cell's text and how to mark it.
  function grid(figure, rows) {
    const across = seriesIn(rows);
    const cell = (row) => element("td", `number ${row?.at(-1) ?? ""}`, row?.at(-2) ?? "–");
    const line = ([name, cells]) => {
      const heading = element("th", "", name, element("small", "", figure.glossary[name]));
      return element("tr", "", heading, ...across.map((one) => cell(cells.find((row) => series(row) === one))));
    };
    const head = element("tr", "", element("th", "", figure.columns[2]), ...across.map((one) => element("th", "number", one)));
    const body = element("tbody", "", ...d3.groups(rows, position).map(line));
    return element("div", "scroll", element("table", "", element("thead", "", head), body));
  }

  const hidden = new Set();

  function legend(rows) {
    const key = (name) => {
      const dot = Plot.dot([name], { frameAnchor: "middle", fill: (d) => d, symbol: (d) => d, r: 4.5 });
      const mark = Plot.plot({ width: 14, height: 14, margin: 0, color, symbol, marks: [dot] });
      const onclick = ({ currentTarget: old }) => {
        const [drawing, place, { top }] = [old.closest(".drawing"), seriesIn(rows).indexOf(name), old.getBoundingClientRect()];
        if (!hidden.delete(name)) hidden.add(name);
        drawAll();
        // The figures above may have changed in height.
        const fresh = drawing.querySelector(".legend").children[place];
        fresh.focus({ preventScroll: true });
        scrollBy(0, fresh.getBoundingClientRect().top - top);
      };
      return Object.assign(element("button", "", mark, name), { onclick, ariaPressed: !hidden.has(name) });
    };
    return element("div", "legend", ...seriesIn(rows).map(key));
  }

  function terms(pairs) {
    const term = ([name, meaning]) => element("li", "", element("b", "", name), " ", meaning);
    return element("ul", "terms", ...pairs.map(term));
  }

  // A row for each week or question, and a column for each strategy.
  function byPosition(figure, rows) {
    const [across, from] = [seriesIn(rows), distinct(rows, panel).length > 1 ? 0 : 1];
    const span = (row) => (figure.interval && low(row) !== null ? ` (${shown(low(row))} to ${shown(high(row))})` : "");
    const line = ([title, step, own]) => {
      const cells = across.map((name) => own.find((row) => series(row) === name));
      return [title, step, ...cells.map((row) => row && shown(amount(row)) + span(row))].slice(from);
    };
    const columns = [figure.columns[0], figure.columns[2], ...across.map((name) => `${name}: ${figure.columns[3]}`)];
    return table(columns.slice(from), d3.flatGroup(d3.sort(rows, panel, position), panel, position).map(line));
  }

  function numbers(figure, rows, open) {
    const details = Object.assign(element("details", "", element("summary", "", "Show the numbers")), { open });
    const from = figure.columns[0] ? 0 : 1;
    const asListed = () => table(figure.columns.slice(from), rows.map((row) => row.slice(from)));
    const fill = () => details.append(typeof position(rows[0]) === "number" ? byPosition(figure, rows) : asListed());
    if (open) fill();
    else details.addEventListener("toggle", fill, { once: true });
    return details;
  }

  function draw(figure, target) {
    const settings = figure.controls.map((name) => {
      const selector = selectors.find((one) => one.name === name);
      return { selector, choice: selector.choices.find((one) => one.value === selector.chosen) };
    });
    const rows = figure.views[settings.map(({ choice }) => choice.value).join("|")];
    const scope = settings.filter(({ choice }) => choice.label);
    const wasOpen = target.querySelector("details")?.open ?? false;
    target.replaceChildren(
      terms(scope.map(({ selector, choice }) => (choice.meaning ? [choice.label, choice.meaning] : [selector.label, choice.label]))),
    );
    if (!rows) return target.append(element("p", "note", "Nothing was measured for this choice."));
    if (figure.kind === "grid") return target.append(grid(figure, rows), numbers(figure, rows, wasOpen));

    const chart = { bars, lines, curves, stack }[figure.kind];
    const hasLegend = chart && chart !== curves;
    const visible = hasLegend ? rows.filter((row) => !hidden.has(series(row))) : rows;
    const panels = d3.groups(visible, panel).map(([title, own]) => [element("div", "", element("h3", "", title)), own]);
    target.append(hasLegend ? legend(rows) : "", element("div", "panels", ...panels.map(([box]) => box)));
    for (const [box, own] of panels) {
      if (!chart) {
        box.append(table(figure.columns.slice(1), own.map((row) => row.slice(1))));
        continue;
      }
      const width = Math.max(260, box.clientWidth);
      const frame = { width, height: Math.min(340, 140 + width / 4), marginTop: 28, marginLeft: 52, marginBottom: 38 };
      const ariaLabel = `${figure.title}. The numbers follow as a table.`;
      box.append(Plot.plot({ ...frame, ariaLabel, color, symbol, ...chart(figure, own, width) }));
    }
    if (chart) target.append(terms(Object.entries(figure.glossary)), numbers(figure, rows, wasOpen));
  }

  const targets = document.querySelectorAll(".drawing");
  const drawAll = (wanted = () => true) => figures.forEach((figure, n) => wanted(figure) && draw(figure, targets[n]));
  root.querySelector(".controls").addEventListener("change", ({ target }) => {
    selectors.find((one) => one.name === target.name).chosen = target.value;
    drawAll((figure) => figure.controls.includes(target.name));
  });
  let drawnAt = 0;
  function fit() {
    if (root.clientWidth !== drawnAt) drawAll();
    drawnAt = root.clientWidth;
  }
  fit();
  addEventListener("resize", fit);
  root.dataset.drawn = "";
})();
