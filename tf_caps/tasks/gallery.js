const UNSURE = 0.75, NOVEL = 1;
const LONGEST_NAME = 32;  // letters on a tile
const SURROUNDINGS = 4;  // sizes of an object, on each side of it
const FILTERS = ["view", "cluster", "search"];

const folded = text => text.normalize("NFC").toLowerCase();
const {pictures, copies} = JSON.parse(byId("data").textContent);

// An item is a row of the table: a picture, or an object in one.
const items = pictures.flatMap(picture => {
  picture.search = folded(picture.file);
  return picture.rows.map(row => Object.assign(row, {picture, label: labelOf(row)}));
});
const scored = items.filter(item => item.cluster !== null);
const inOrder = new Intl.Collator(undefined, {numeric: true}).compare;
const clusters = [...grouped(items, "label")].sort(([a], [b]) => inOrder(a, b));

function labelOf({title, cluster}) {
  const number = `cluster ${cluster}`;
  return cluster === null || title === number ? title : `${title} (${number})`;
}

function grouped(list, key) {
  const groups = new Map();
  for (const each of list) {
    if (!groups.has(each[key])) groups.set(each[key], []);
    groups.get(each[key]).push(each);
  }
  return groups;
}

function ranked(list, key, sign) {
  return [...list].sort((a, b) => sign * (a[key] - b[key]));
}

// Those past a limit, and then the rest in the same order, which are shown only on request.
function extremes(heading, list, isPast) {
  return [
    {heading, list: list.filter(isPast)},
    {heading: "Next in line", list: list.filter(item => !isPast(item)), isRest: true},
  ];
}

// Each view has a hint, and makes groups of the items that fit the filters.
const VIEWS = {
  clusters: {
    hint: "Each cluster, from its surest picture down. Open a tile to see more of it.",
    groups: fits => clusters.map(([heading, list]) =>
      ({heading, list: ranked(list.filter(fits), "confidence", -1)})),
  },
  unsure: {
    hint: `Below a confidence of ${UNSURE}, a picture lies between clusters. Check those first.`,
    groups: fits => extremes("Least sure", ranked(scored.filter(fits), "confidence", 1),
      item => item.confidence < UNSURE),
  },
  odd: {
    hint: `Above a novelty of ${NOVEL}, a picture is unlike those of the training.`,
    groups: fits => extremes("Oddest", ranked(scored.filter(fits), "novelty", -1),
      item => item.novelty > NOVEL),
  },
  duplicates: {
    hint: "The pictures of a group differ only as copies do that were resized or saved again.",
    groups: fits => copies
      .map((group, number) => [`Group ${number + 1}`, group.map(each => pictures[each])])
      .filter(([, group]) => group.some(picture => picture.rows.some(fits)))
      .map(([heading, group]) => ({heading, list: group.map(asWhole)})),
  },
};

function asWhole(picture) {
  const {rows} = picture;
  return rows.length > 1 ? {picture, label: `${rows.length} objects`} : {...rows[0], url: null};
}

function facts({label, confidence, novelty, box}) {
  return [
    label,
    confidence !== undefined && `sure ${confidence.toFixed(2)}, odd ${novelty.toFixed(2)}`,
    box && `at x ${Math.round(box[0])}, y ${Math.round(box[1])}`,
  ].filter(Boolean);
}

// Names that are alike mostly differ at their ends, so a long one loses its middle.
function shortened(name) {
  const letters = [...name], half = LONGEST_NAME / 2;
  if (letters.length <= LONGEST_NAME) return name;
  return [...letters.slice(0, half), "…", ...letters.slice(-half)].join("");
}

function tile(item) {
  const {file, url} = item.picture;
  return element("button", {title: file, onclick: () => showDetails(item)},
    element("img", {src: item.url ?? url, alt: "", loading: "lazy"}),
    element("bdi", {}, shortened(file.split("/").pop())),
    ...facts(item).map(text => element("span", {className: "quiet"}, text)));
}

function showDetails(item) {
  const {file, url, width, height} = item.picture, frames = [[0, 0, width, height]], marks = [];
  if (item.box) {
    const [x, y, across, down] = item.box, reach = SURROUNDINGS * Math.max(across, down);
    const left = Math.max(x - reach, 0), top = Math.max(y - reach, 0);
    const near = [Math.min(x + across + reach, width) - left, Math.min(y + down + reach, height) - top];
    if (2 * near[0] * near[1] < width * height) frames.unshift([left, top, ...near]);
    marks.push({x, y, width: across, height: down});
  }
  byId("file").textContent = file;
  byId("facts").textContent = facts(item).join(" · ");
  byId("views").replaceChildren(...frames.map(frame => shape("svg", {viewBox: frame.join(" ")},
    shape("image", {href: url, width, height, preserveAspectRatio: "none"}),
    ...marks.map(mark => shape("rect", mark)))));
  byId("details").showModal();
}

// Only a few elements are made at a time, which keeps a large page quick.
function paged(holder, list, make, first) {
  const more = element("button", {}, "Show more");
  function add(count) {
    const done = holder.children.length;
    holder.append(...list.slice(done, done + count).map(make));
    more.hidden = holder.children.length === list.length;
    return holder.children[done];
  }
  more.onclick = () => add(200).focus();
  add(first);
  return [holder, more];
}

function show() {
  const cluster = byId("cluster").value, words = folded(byId("search").value).split(/\s+/);
  const fits = item => ["", `label ${item.label}`, `title ${item.title}`].includes(cluster)
    && words.every(word => item.picture.search.includes(word));
  const view = VIEWS[byId("view").value], groups = view.groups(fits).filter(each => each.list.length);
  const counted = groups.filter(group => !group.isRest);
  const section = ({heading, list, isRest}) => element("section", {},
    element("h2", {}, element("bdi", {}, heading),
      isRest ? "" : element("span", {className: "quiet"}, ` · ${list.length}`)),
    ...paged(element("div", {className: "tiles"}), list, tile,
      isRest && counted.length ? 0 : counted.length === 1 ? 200 : 24));
  const count = counted.reduce((sum, group) => sum + group.list.length, 0);
  const total = view === VIEWS.duplicates ? pictures.length : items.length;
  byId("hint").textContent = view.hint + (count ? "" : " None was found.");
  byId("count").textContent = `${count} of ${total}`;
  byId("groups").replaceChildren(...paged(element("div", {}), groups, section, 60));
}

// The address holds the filters, so Back, Forward and a reload show what they say.
function showAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  for (const id of FILTERS) {
    byId(id).value = wanted.get(id) ?? "";
    if (byId(id).selectedIndex === -1) byId(id).selectedIndex = 0;
  }
  byId("details").close();
  show();
}

function changeFilter(event) {
  const address = `#${new URLSearchParams(FILTERS.map(id => [id, byId(id).value]))}`;
  history[event.target.id === "search" ? "replaceState" : "pushState"](null, "", address);
  show();
  scrollTo(0, 0);
}

for (const [title, sharing] of grouped(clusters.map(([, list]) => list[0]), "title")) {
  if (sharing.length > 1) {
    byId("cluster").append(new Option(`${title} (${sharing.length} clusters)`, `title ${title}`));
  }
  byId("cluster").append(...sharing.map(({label}) => new Option(label, `label ${label}`)));
}
for (const id of FILTERS) byId(id).oninput = changeFilter;
byId("details").onclick = event => event.target === byId("details") && byId("details").close();
onpopstate = showAddress;
showAddress();
