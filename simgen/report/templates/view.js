"use strict";
const byId = (id) => document.getElementById(id);
const { videos, colours } = JSON.parse(byId("data").textContent);
const state = { video: 0, frame: 0, layer: "colour", masks: true, axes: true, cuboid: false };
const buttons = [...document.querySelectorAll("[data-key]")];
const AXES = ["#ff3838", "#30e048", "#4080ff"];
// A corner's number has one bit for each axis, so the ends of an edge differ in one.
const EDGES = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((a) => [1, 2, 4].filter((bit) => !(a & bit)).map((bit) => [a, a | bit]));

function fileOf(frame, layer) {
  const name = frame.files.find((file) => file.startsWith(layer));
  return name && frame.stem + name;
}

function shape(parent, kind, attributes = {}) {
  const element = parent.appendChild(document.createElementNS(byId("lines").namespaceURI, kind));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function showObject(object) {
  const group = shape(byId("lines"), "g");
  if (state.cuboid && object.cuboid) {
    const d = EDGES.map(([a, b]) => `M${object.cuboid[a]}L${object.cuboid[b]}`).join("");
    shape(group, "path", { d, stroke: object.colour, class: "cuboid" });
  }
  if (state.axes && object.axes) {
    AXES.forEach((stroke, i) => shape(group, "path", { d: `M${object.axes[0]}L${object.axes[i + 1]}`, stroke, class: "axis" }));
  }
  const row = byId("objects").insertRow();
  [object.name, object.visible === null ? "–" : `${object.visible}%`, object.distance].forEach((text, column) => {
    Object.assign(row.insertCell(), { textContent: text, className: column ? "n" : "" });
  });
  row.cells[0].style.borderLeftColor = object.colour;
  row.onmouseenter = () => group.classList.add("chosen");
  row.onmouseleave = () => group.classList.remove("chosen");
}

function showScale(frame, layer) {
  const kind = layer === "difference" ? "difference" : "depth";
  const clean = frame.cast ? "the models' depth at their poses" : "exact depth";
  byId("scale").style.visibility = layer === "colour" ? "hidden" : "visible";
  byId("meaning").textContent = {
    colour: "",
    clean: `Clean: ${clean}. Black: none.`,
    sensed: "What the camera measured. Black: no depth.",
    difference: `Sensed less ${clean}: red is too near, blue too far. Black: one of them is missing.`,
  }[layer];
  if (layer === "colour") return;
  [byId("low").textContent, byId("high").textContent] = frame[`${kind}_mm`].map((mm) => `${mm} mm`);
  byId("ramp").style.background = `linear-gradient(to right, ${colours[kind].map((rgb) => `rgb(${rgb})`)})`;
}

function show() {
  const video = videos[state.video];
  state.frame = Math.max(0, Math.min(state.frame, video.frames.length - 1));
  const frame = video.frames[state.frame];
  const layer = [state.layer, "colour", "sensed"].find((name) => fileOf(frame, name));
  byId("video").value = state.video;
  Object.assign(byId("frame"), { max: video.frames.length - 1, value: state.frame });
  const sampled = video.frames.length < video.length ? ` shown, of ${video.length}` : "";
  byId("place").value = `Frame ${frame.number} (${state.frame + 1} of ${video.frames.length}${sampled})`;
  byId("stage").style.aspectRatio = frame.size.join("/");
  Object.assign(byId("picture"), { src: fileOf(frame, layer), alt: layer, className: layer === "colour" ? "" : "blocky" });
  // Tints would falsify the colours that stand for depth.
  const masks = layer === "colour" && fileOf(frame, "masks");
  byId("masks").hidden = !(state.masks && masks);
  if (masks) byId("masks").src = masks;
  byId("lines").setAttribute("viewBox", `0 0 ${frame.size.join(" ")}`);
  byId("lines").replaceChildren();
  byId("objects").replaceChildren();
  frame.objects.forEach(showObject);
  showScale(frame, layer);
  for (const button of buttons) {
    const { layer: own, overlay } = button.dataset;
    button.disabled = !(own ? fileOf(frame, own) : overlay === "masks" ? masks : frame.objects.some((object) => object[overlay]));
    button.setAttribute("aria-pressed", own ? own === layer : state[overlay]);
  }
}

function change(values) {
  Object.assign(state, values);
  show();
}

function goToVideo(index, frame = 0) {
  if (index >= 0 && index < videos.length) change({ video: index, frame });
}

function step(by) {
  const frame = state.frame + by;
  if (frame < 0) goToVideo(state.video - 1, Infinity);
  else if (frame >= videos[state.video].frames.length) goToVideo(state.video + 1);
  else change({ frame });
}

const KEYS = {
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  p: () => goToVideo(state.video - 1),
  n: () => goToVideo(state.video + 1),
};
for (const button of buttons) {
  const { layer, overlay, key } = button.dataset;
  button.onclick = () => change(layer ? { layer } : { [overlay]: !state[overlay] });
  KEYS[key] = () => button.click();
}
document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
videos.forEach((video, index) => byId("video").add(new Option(video.name, index)));
byId("video").onchange = (event) => goToVideo(Number(event.target.value));
byId("frame").oninput = (event) => change({ frame: Number(event.target.value) });
byId("back").onclick = () => step(-1);
byId("on").onclick = () => step(1);
show();
