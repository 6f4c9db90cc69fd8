// Makes the report's frame as tall as the report, so that only the page scrolls.
function fitReport(frame) {
  const report = frame.contentDocument;
  if (!report || report.URL === "about:blank" || report.readyState !== "complete") return;
  const fit = () => (frame.style.height = `${report.documentElement.offsetHeight + 1}px`);
  new frame.contentWindow.ResizeObserver(fit).observe(report.documentElement);
  // The report cannot scroll itself here, so its sticky controls and its scrolling follow the page.
  const controls = report.querySelector(".controls");
  const follow = () => (controls.style.top = `${-frame.getBoundingClientRect().top}px`);
  for (const type of ["scroll", "resize"]) addEventListener(type, follow);
  frame.contentWindow.scrollBy = scrollBy.bind(window);
  // For a link within the report, Firefox would scroll only the frame.
  report.onclick = ({ target }) => {
    const link = target.closest("a[href^='#']");
    if (link) report.querySelector(link.hash).scrollIntoView();
  };
  document.getElementById("making").hidden = true;
}

for (const frame of document.querySelectorAll("iframe.report")) {
  document.getElementById("making").hidden = false;
  frame.addEventListener("load", () => fitReport(frame));
  fitReport(frame);
}
