// The image viewer. A thumbnail's button holds the image's numbers: see attributes() in html.cpp.
const viewer = document.getElementById("viewer");
const view = document.getElementById("view");
const panes = document.getElementById("panes");
const ARRAYS = {
  u8: Uint8Array, i8: Int8Array, u16: Uint16Array, i16: Int16Array,
  u32: Uint32Array, i32: Int32Array, f32: Float32Array,
};
const LEAST_SIDE = 24;
const NOT_A_NUMBER = [255, 0, 255];
let image;  // Its shape, and in `sources` the numbers of each device and of the expectation.
let pointed = [0, 0];

async function readNumbers({ numbers, scalar }) {
  const text = atob(numbers);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new ARRAYS[scalar](await new Response(stream).arrayBuffer());
}

// Keeps the choice if it is still there, and hides a list that leaves none.
function offer(list, names) {
  const chosen = Math.max(0, Math.min(list.selectedIndex, names.length - 1));
  list.replaceChildren(...names.map((name) => new Option(name)));
  list.selectedIndex = chosen;
  list.parentElement.hidden = names.length < 2;
}

// The chosen level and layer: its size, and where its numbers start and end.
function chosenSlice() {
  const level = view.level.selectedIndex;
  let texels = 0;
  for (const [w, h, d] of image.levels.slice(0, level)) texels += w * h * d * image.slices.length;
  const [width, height] = image.levels[level];
  const start = (texels + view.layer.selectedIndex * width * height) * image.channels;
  return { width, height, start, end: start + width * height * image.channels };
}

function distance(a, b) {
  if (a === b || Object.is(a, b) || a === undefined || b === undefined) return 0;
  return Number.isNaN(a - b) ? Infinity : Math.abs(a - b);
}

function comparedPair() {
  return [view.first, view.second].map((list) => image.sources[list.selectedIndex].numbers);
}

// `colour` gets the index of a texel's first number.
function addPane(title, colour) {
  const { width, height, start } = chosenSlice();
  const pixels = new ImageData(width, height);
  for (let i = 0; i < width * height; i++) {
    pixels.data.set(colour(start + i * image.channels), i * 4);
    pixels.data[i * 4 + 3] = 255;
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height, tabIndex: 0 });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  const pane = panes.appendChild(document.createElement("figure"));
  pane.appendChild(document.createElement("figcaption")).textContent = title;
  pane.appendChild(document.createElement("div")).append(canvas);
}

// Black where the two are equal, and red through yellow to white up to the largest difference.
function addDifference(channels) {
  const [first, second] = comparedPair();
  const { start, end } = chosenSlice();
  const apart = (at) => Math.max(...channels.map((c) => distance(first[at + c], second[at + c])));
  let count = 0;
  let largest = 0;
  for (let at = start; at < end; at += image.channels) {
    const value = apart(at);
    if (value !== 0) count += 1;
    if (Number.isFinite(value)) largest = Math.max(largest, value);
  }
  const extent = largest === 0 ? "" : `, by at most ${spell(largest)}`;
  addPane(`difference: in ${count} ${count === 1 ? "texel" : "texels"}${extent}`, (at) => {
    const value = apart(at);
    const heat = value === 0 ? 0 : Number.isFinite(value) ? 0.6 + 2.4 * value / largest : 3;
    return [255 * heat, 255 * (heat - 1), 255 * (heat - 2)];
  });
}

function draw() {
  const depth = image.levels[view.level.selectedIndex][2];
  offer(view.layer, depth > 1 ? Array.from({ length: depth }, (_, z) => `z = ${z}`) : image.slices);
  const alone = image.channels === 1 ? 0 : view.channel.selectedIndex - 1;
  const channels = alone >= 0 ? [alone] : [...Array(image.channels).keys()];
  const shown = alone >= 0 ? [alone, alone, alone] : [0, 1, 2];
  const gain = 255 * 2 ** Number(view.exposure.value) / image.white;
  const { scrollLeft, scrollTop } = panes.querySelector("div") ?? { scrollLeft: 0, scrollTop: 0 };
  panes.replaceChildren();
  for (const { owner, numbers } of image.sources) {
    addPane(owner, (at) => channels.some((c) => Number.isNaN(numbers[at + c]))
      ? NOT_A_NUMBER
      : shown.map((c) => (c < image.channels ? numbers[at + c] * gain : 0)));
  }
  if (image.sources.length > 1) addDifference(channels);
  zoom();
  scrollPanes({ scrollLeft, scrollTop });
  point(...pointed);
}

function scrollPanes({ scrollLeft, scrollTop }) {
  for (const pane of panes.querySelectorAll("div")) pane.scrollTo(scrollLeft, scrollTop);
}

// A level is shown at the size of level 0, and the middle of the panes stays where it is.
function zoom() {
  const pane = panes.querySelector("div");
  const middle = [(pane.scrollLeft + pane.clientWidth / 2) / pane.scrollWidth,
                  (pane.scrollTop + pane.clientHeight / 2) / pane.scrollHeight];
  const [width, height] = image.levels[0].map(
    (side) => Math.max(LEAST_SIDE, side * 2 ** Number(view.zoom.value)));
  for (const { style } of panes.querySelectorAll("canvas"))
    Object.assign(style, { width: `${width}px`, height: `${height}px` });
  scrollPanes({ scrollLeft: middle[0] * pane.scrollWidth - pane.clientWidth / 2,
                scrollTop: middle[1] * pane.scrollHeight - pane.clientHeight / 2 });
}

// With the fewest digits that tell a float from its neighbours.
function spell(value) {
  if (value === undefined) return "";
  if (Object.is(value, -0)) return "-0";
  for (let digits = 1; image.scalar === "f32" && digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === Math.fround(value)) return String(short);
  }
  return String(value);
}

function point(x, y) {
  const { width, height, start } = chosenSlice();
  pointed = [Math.max(0, Math.min(x, width - 1)), Math.max(0, Math.min(y, height - 1))];
  const at = start + (pointed[1] * width + pointed[0]) * image.channels;
  const values = document.getElementById("values");
  values.replaceChildren();
  const addRow = (title, text) => {
    const row = values.insertRow();
    row.insertCell().textContent = title;
    for (let c = 0; c < image.channels; c++) row.insertCell().textContent = text(c);
  };
  addRow(`x ${pointed[0]}, y ${pointed[1]}`, (c) => "RGBA"[c]);
  for (const { owner, numbers } of image.sources) addRow(owner, (c) => spell(numbers[at + c]));
  if (image.sources.length < 2) return;
  const [first, second] = comparedPair();
  addRow("difference", (c) => spell(distance(first[at + c], second[at + c])));
}

async function openViewer(button) {
  const data = button.dataset;
  const owners = new Map();
  for (const { dataset } of button.closest(".pictures").querySelectorAll(".inspect")) {
    if (dataset.image === data.image) owners.set(dataset.owner, dataset);
  }
  const sources = await Promise.all(
    [...owners].map(async ([owner, each]) => ({ owner, numbers: await readNumbers(each) })));
  image = {
    sources, scalar: data.scalar, channels: Number(data.channels), white: Number(data.white),
    levels: JSON.parse(data.levels), slices: data.slices.split(";"),
  };
  view.reset();
  offer(view.channel, image.channels === 1 ? ["R"] : ["all", ..."RGBA".slice(0, image.channels)]);
  offer(view.level, image.levels.map(([w, h], level) => `${level}: ${w} x ${h}`));
  for (const list of [view.first, view.second]) offer(list, [...owners.keys()]);
  if (owners.has("expected")) view.second.value = "expected";
  else view.second.selectedIndex = Math.min(1, sources.length - 1);

  // At first the brightest colour is not clipped, and the image fits its pane.
  let brightest = 0;
  sources[0].numbers.forEach((value, i) => {
    if (i % image.channels !== 3 && Number.isFinite(value)) brightest = Math.max(brightest, value);
  });
  view.exposure.value = brightest > image.white ? -Math.ceil(Math.log2(brightest / image.white)) : 0;
  view.zoom.value = Math.floor(Math.log2(320 / Math.max(...image.levels[0].slice(0, 2))));
  document.getElementById("viewer-title").textContent = `${data.image}, ${data.format}`;
  pointed = [0, 0];
  panes.replaceChildren();
  viewer.showModal();
  draw();
}

table.addEventListener("click", (event) => {
  const button = event.target.closest(".inspect");
  if (button) openViewer(button);
});
view.addEventListener("input", (event) => (event.target === view.zoom ? zoom() : draw()));
view.addEventListener("submit", (event) => event.preventDefault());
panes.addEventListener("scroll", (event) => scrollPanes(event.target), true);
panes.addEventListener("pointermove", ({ target, clientX, clientY }) => {
  if (!(target instanceof HTMLCanvasElement)) return;
  const box = target.getBoundingClientRect();
  point(Math.floor((clientX - box.left) / box.width * target.width),
        Math.floor((clientY - box.top) / box.height * target.height));
});
panes.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  if (!(event.key in step)) return;
  event.preventDefault();
  point(pointed[0] + step[event.key][0], pointed[1] + step[event.key][1]);
});
