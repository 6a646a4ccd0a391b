// Run in the browser by inspect_page. It is no part of a report.
() => {
  const WALL_LINES = 14, TINY_SIDE = 240, SHRUNK = 0.7;
  const width = document.documentElement.clientWidth;
  const all = [...document.body.querySelectorAll("*")].filter((element) => element.checkVisibility());
  const name = (element) => `${element.localName} "${element.textContent.trim().slice(0, 40)}"`;
  const worded = all.filter((element) =>
    [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()));

  const sticksOut = (element) => {
    const box = element.getBoundingClientRect();
    return !element.parentElement.closest(".scroll") && (box.right > width + 1 || box.left < -1);
  };
  const overflow = all.filter(sticksOut).map(name);
  if (!overflow.length && document.documentElement.scrollWidth > width) overflow.push("the page");

  // A canvas blends any CSS colours, whatever their notation and opacity.
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const known = new Map();
  const luminance = (colours) => {
    if (known.has(`${colours}`)) return known.get(`${colours}`);
    for (const colour of ["#fff", ...colours]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    known.set(`${colours}`, 0.2126 * red + 0.7152 * green + 0.0722 * blue);
    return known.get(`${colours}`);
  };
  const backdrop = (element) =>
    element ? [...backdrop(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const isFaint = (element) => {
    const style = getComputedStyle(element), behind = backdrop(element);
    const pair = [luminance(behind) + 0.05, luminance([...behind, style.color]) + 0.05];
    return Math.max(...pair) / Math.min(...pair) < (parseFloat(style.fontSize) >= 24 ? 3 : 4.5);
  };

  const isWall = (paragraph) =>
    paragraph.offsetHeight > WALL_LINES * parseFloat(getComputedStyle(paragraph).lineHeight);
  const isTiny = (image) => {
    const scale = Math.min(image.width / image.naturalWidth, image.height / image.naturalHeight) || 0;
    return scale * Math.max(image.naturalWidth, image.naturalHeight) < TINY_SIDE
      || (image.closest(".drawn") && scale < SHRUNK);
  };

  return {
    overflow: overflow.slice(0, 10).map((what) => `${what} at ${width} px`),
    lowContrast: worded.filter(isFaint).slice(0, 10).map(name),
    walls: all.filter((element) => element.matches("p:has([data-claim])") && isWall(element))
      .map((paragraph) => paragraph.querySelector("[data-claim]").dataset.claim),
    tiny: all.filter((element) => element.matches("[data-figure] img") && isTiny(element))
      .map((image) => image.closest("[data-figure]").dataset.figure),
  };
}
