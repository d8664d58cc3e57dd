// What a viewer sees of an element, and whether its picture has arrived.
(element) => {
  const area = (box) => box.width * box.height;
  let frame = element;
  let scrolls = false;
  // A crop is often a large image in a small box that hides the rest.
  for (let outer = element.parentElement; outer && outer !== document.body; outer = outer.parentElement) {
    const style = getComputedStyle(outer);
    const inner = frame.getBoundingClientRect();
    const box = outer.getBoundingClientRect();
    const hides = (overflow, spare) => overflow !== "visible" && spare < -1 && area(box) > 0;
    const cut = [
      hides(style.overflowX, box.width - inner.width) && style.overflowX,
      hides(style.overflowY, box.height - inner.height) && style.overflowY,
    ].filter(Boolean);
    if (cut.some((overflow) => overflow === "auto" || overflow === "scroll")) scrolls = true;
    else if (cut.length) frame = outer;
  }

  // Read from a copy: asking the page's own canvas for a context would fix its kind.
  const drawn = (canvas) => {
    if (!area(canvas)) return false;
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    try {
      copy.drawImage(canvas, 0, 0);
      return copy.getImageData(0, 0, canvas.width, canvas.height).data.some((v, at) => at % 4 === 3 && v === 255);
    } catch (error) {
      return error.name === "SecurityError"; // A picture from another origin has been drawn on it.
    }
  };

  const sources = [];
  let loaded = true;
  for (const part of [element, ...element.querySelectorAll("*")]) {
    if (!area(part.getBoundingClientRect())) continue;
    if (part instanceof HTMLImageElement) {
      sources.push(part.currentSrc);
      loaded &&= part.complete && part.naturalWidth > 1; // One pixel is a lazy loader's spacer.
    } else if (part instanceof HTMLCanvasElement) {
      sources.push("");
      loaded &&= drawn(part);
    } else if (part instanceof SVGImageElement) {
      sources.push(part.href.baseVal);
    }
    for (const found of getComputedStyle(part).backgroundImage.matchAll(/url\("(.*?)"\)/g)) sources.push(found[1]);
  }
  const opaque = element.checkVisibility({ opacityProperty: true, checkOpacity: true });
  return { frame, facts: { sources, loaded: loaded && opaque && sources.length > 0, scrolls } };
}
