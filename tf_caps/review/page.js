let shownPage = 1;

function lineRow(line, outline) {
  const go = by => () => step("#text textarea", field, by), {box, field} = editor(line, go(1));
  onKeys(field, {ArrowDown: go(1), ArrowUp: go(-1)});
  outline.onclick = () => field.focus();
  field.onblur = () => outline.classList.remove("current");
  field.onfocus = () => {
    const [own, frame] = [outline, byId("scan")].map(each => each.getBoundingClientRect());
    outline.classList.add("current");
    byId("scan").scrollBy(
      (own.left + own.right - frame.left - frame.right) / 2, own.top - frame.top - frame.height / 3);
  };
  return element("li", {}, box);
}

SCREENS.page = latest(async (number = shownPage, lineNumber = 0) => {
  const {name, size, lines} = await get(`/pages/${number - 1}`);
  return () => {
    const outlines = lines.map(line => shape("polygon", {points: line.outline.join(" ")}));
    byId("number").value = shownPage = number;
    byId("title").textContent = lines.length ? name : `${name}, on which no text was found`;
    byId("scan").replaceChildren(
      shape("svg", {viewBox: [0, 0, ...size].join(" ")}, scanOf({page: number - 1, size}), ...outlines));
    byId("text").replaceChildren(...lines.map((line, n) => lineRow(line, outlines[n])));
    byId("text").querySelectorAll("textarea")[lineNumber - 1]?.focus();
  };
});

function turnTo(number) {
  location.hash = `page/${Math.max(Math.min(number, byId("number").max || number), 1)}`;
}

byId("earlier").onclick = () => turnTo(shownPage - 1);
byId("later").onclick = () => turnTo(shownPage + 1);
byId("number").onchange = () => turnTo(Math.round(byId("number").value));
byId("words").oninput = latest(async () => {
  const words = byId("words").value.trim(), hits = await get(`/search?${new URLSearchParams({words})}`);
  const link = hit => element("a", {href: `#page/${hit.page + 1}/${hit.number + 1}`},
    `Page ${hit.page + 1}: `, element("bdi", {}, hit.text));
  return () => {
    byId("hits").hidden = !words;
    byId("hits").replaceChildren(
      ...(hits.length ? hits.map(link) : ["Nothing was found."]).map(each => element("li", {}, each)));
  };
});
