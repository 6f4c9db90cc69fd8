// Makes the report's frame as tall as the report, so that only the page scrolls.
for (const frame of document.querySelectorAll("iframe.report")) {
  const follow = () => {
    const { body } = frame.contentDocument;
    if (body) new frame.contentWindow.ResizeObserver(() => (frame.style.height = `${body.offsetHeight + 1}px`)).observe(body);
  };
  frame.addEventListener("load", follow);
  follow();
}
