const NOT_TEXT = "(not text)";

function kindRow(item, onSaved) {
  const field = element("input", {
    value: item.saved, dir: "auto", className: "type", ariaLabel: `Name of ${item.kind}`,
    autocapitalize: "off", autocomplete: "off", spellcheck: false,
  });
  const mark = () => field.classList.toggle("saved", !!item.saved && field.value === item.saved);
  let saving = Promise.resolve();
  const keep = () => saving = saving.then(async () => {
    if (field.value === item.saved) return unsaved.delete(field);
    if (await save(`/kinds/${item.kind}`, item, field)) {
      if (!unsaved.has(field)) field.value = item.saved;
      onSaved();
    } else {
      field.focus();
    }
    mark();
  });
  const go = by => () => { keep(); step("#kinds input", field, by); };
  field.oninput = () => { unsaved.add(field); mark(); };
  field.onchange = () => byId("picker").open || keep();
  field.onfocus = () => field.select();
  onKeys(field, {Enter: go(1), ArrowDown: go(1), ArrowUp: go(-1)});
  if (byId("lines")) onKeys(field, {"Shift+Enter": () => { field.value = NOT_TEXT; go(1)(); }});
  mark();
  return element("li", {},
    item.drawing ? element("img", {src: item.drawing, alt: `Drawing of ${item.kind}`}) : "",
    field,
    element("small", {className: "quiet"}, `No. ${item.kind}`, element("br", {}), `${item.count} times`),
    element("span", {}, ...item.examples.map(src => element("img", {src, alt: "", loading: "lazy"}))));
}

SCREENS.alphabet = async () => {
  const kinds = await get("/kinds"), total = list => list.reduce((sum, each) => sum + each.count, 0);
  function count() {
    const named = kinds.filter(each => each.saved), share = total(named) / (total(kinds) || 1);
    byId("share").value = share;
    byId("named").textContent =
      `${named.length} of ${kinds.length} have a name. They make up ${percent(share)} of the whole.`;
  }
  byId("kinds").replaceChildren(...kinds.map(each => kindRow(each, count)));
  count();
  [...document.querySelectorAll("#kinds input")].find(field => !field.value)?.focus();
};
