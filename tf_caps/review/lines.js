const UNNAMED = "\ufffd";
const skipped = new Set();
let offered = null;

const scanOf = ({page, size: [width, height]}) =>
  shape("image", {href: `/pages/${page}/scan`, width, height, preserveAspectRatio: "none"});

// A line's text in a field, over a copy that marks the unsure letters which are not yet changed.
function editor(line, onSaved) {
  const field = element("textarea", {
    value: line.text, rows: 1, dir: "auto", ariaLabel: `Line ${line.number + 1}`,
    autocapitalize: "off", spellcheck: false,
  });
  const marks = element("div", {dir: "auto", ariaHidden: true}), read = [...line.text];
  const box = element("div", {className: "editor type"}, marks, field);
  function mark() {
    const now = [...field.value], isSaved = field.value === line.saved;
    let start = 0, end = 0;
    while (start < now.length && now[start] === read[start]) start++;
    while (end < now.length - start && now.at(-1 - end) === read.at(-1 - end)) end++;
    const isUnsure = n => n < start ? line.unsure[n] : n >= now.length - end && line.unsure.at(n - now.length);
    marks.replaceChildren(...now.map((letter, n) =>
      !isSaved && isUnsure(n) ? element("mark", {}, letter) : letter));
    box.classList.toggle("saved", isSaved);
  }
  async function accept() {
    if (field.readOnly) return;
    field.readOnly = true;
    const isSaved = await save(`/pages/${line.page}/${line.place}`, line, field);
    field.readOnly = false;
    if (isSaved) field.value = line.saved;
    mark();
    if (isSaved) onSaved();
  }
  field.oninput = () => { unsaved.add(field); mark(); };
  onKeys(field, {Enter: accept, "Shift+Enter": accept});
  mark();
  return {box, field, accept};
}

// The scan around a line, turned level, with its neighbours dimmed.
function linePicture(line) {
  const points = line.outline, [[x, y], [farX, farY]] = [points[0], points[points.length / 2 - 1]];
  const turn = Math.atan2(y - farY, farX - x), [cos, sin] = [Math.cos(turn), Math.sin(turn)];
  const [xs, ys] = [([a, b]) => a * cos - b * sin, ([a, b]) => a * sin + b * cos].map(f => points.map(f));
  const [left, top] = [Math.min(...xs), Math.min(...ys)], height = Math.max(...ys) - top;
  const frame = [left - height / 2, top - height / 4, Math.max(...xs) - left + height, 1.5 * height];
  const around = `M0 0H${line.size[0]}V${line.size[1]}H0Z M${points.join(" ")}Z`;
  return shape("svg", {viewBox: frame.join(" "), role: "img", "aria-label": "The line in the scan"},
    shape("g", {transform: `rotate(${turn * 180 / Math.PI})`},
      scanOf(line), shape("path", {d: around, fill: "#fffa", "fill-rule": "evenodd"})));
}

const offerNext = latest(async () => {
  const [line, after] = await get(`/next?${new URLSearchParams([...skipped].map(x => ["skip", x]))}`);
  if (after) new Image().src = `/pages/${after.page}/scan`;
  return () => {
    offered = line && {line, ...editor(line, () => line === offered?.line ? goOn() : offered?.field.focus())};
    byId("offered").replaceChildren(...line ? [linePicture(line), offered.box] : ["No line is left."]);
    byId("source").textContent = line ? `Line ${line.number + 1} of ${line.title}` : "";
    if (!line) return;
    byId("source").href = `#page/${line.page + 1}/${line.number + 1}`;
    offered.field.focus();
    // Typing replaces the first shape that has no name, or all if none has one.
    const first = line.text.indexOf(UNNAMED), isBlank = !line.text.replaceAll(UNNAMED, "").trim();
    offered.field.setSelectionRange(Math.max(first, 0), isBlank ? line.text.length : first + 1);
  };
});

function goOn() {
  const heading = element("p", {className: "quiet"}, "Saved. You can still change it:");
  byId("before").replaceChildren(heading, ...byId("offered").children);
  offered = null;
  offerNext();
}

function skip() {
  if (offered) skipped.add(offered.line.place);
  offerNext();
}

byId("accept").onclick = () => offered?.accept();
byId("skip").onclick = skip;
onKeys(byId("offered"), {Escape: skip});
SCREENS.lines = () => unsaved.has(offered?.field) ? offered.field.focus() : offerNext();
