const SCREENS = {};  // for each, a function that shows it, given the numbers in the address
const unsaved = new Set();  // fields whose text the server does not have
let lastField = null;

const percent = share => `${(100 * share).toFixed(1)} %`;
const hasUnsaved = () => [...unsaved].some(field => field.isConnected);
const say = message => { byId("alert").textContent = message; };

async function ask(path, method = "GET", content = undefined) {
  const options = {method, body: JSON.stringify(content), headers: {"Content-Type": "application/json"}};
  const whole = response => response.clone().blob().then(() => response);  // it may break off midway
  const response = await fetch(path, options).then(whole).catch(() => {
    throw new Error("The server does not answer. Start tf-caps review again, with the same port.");
  });
  if (response.ok) return response;
  const answer = await response.json();
  throw Object.assign(new Error(answer.error), answer);
}

const get = async path => (await ask(path)).json();

// Resolves to whether the text is on the disk. `item.saved` follows what is there.
async function save(path, item, field) {
  const text = field.value;
  try {
    item.saved = (await (await ask(path, "PUT", {text, former: item.saved})).json()).saved;
  } catch (error) {
    item.saved = error.saved ?? item.saved;
    unsaved.add(field);
    say(`Not saved. ${error.message}`);
    return false;
  }
  if (field.value === text) unsaved.delete(field);
  say("");
  return true;
}

// Calls the function that `keys` has for a key, such as "Shift+Enter".
function onKeys(target, keys) {
  target.addEventListener("keydown", event => {
    const action = keys[(event.shiftKey ? "Shift+" : "") + event.key];
    if (!action || event.isComposing) return;
    event.preventDefault();
    action(event);
  });
}

function step(fields, field, by) {
  const all = [...document.querySelectorAll(fields)];
  all[all.indexOf(field) + by]?.focus();
}

// Of several requests of one kind, only the answer to the last is used.
function latest(work) {
  let count = 0;
  return async (...given) => {
    const own = ++count, show = await work(...given);
    if (own === count) show();
  };
}

const listCharacters = latest(async () => {
  const found = await get(`/characters?${new URLSearchParams({name: byId("character").value})}`);
  return () => byId("characters").replaceChildren(...found.map(({text, name}) =>
    element("button", {onclick: () => insert(text)}, element("bdi", {className: "type"}, text), name)));
});

function insert(text) {
  byId("picker").close();
  if (!lastField?.isConnected) return;
  lastField.focus();
  lastField.setRangeText(text, ...lastField.caret, "end");
  lastField.dispatchEvent(new Event("input"));
}

function pick() {
  if (lastField) lastField.caret = [lastField.selectionStart, lastField.selectionEnd];
  byId("character").value = "";
  byId("picker").showModal();
  listCharacters();
}

byId("pick").onclick = pick;
byId("character").oninput = listCharacters;
onKeys(document, {F2: pick});
onKeys(byId("character"), {
  Enter: async () => { await listCharacters(); byId("characters").firstChild?.click(); },
});
onKeys(byId("picker"), {
  ArrowDown: event => step("#picker :is(input, button)", event.target, 1),
  ArrowUp: event => step("#picker :is(input, button)", event.target, -1),
});
addEventListener("focusin", ({target}) => { if (target.closest(".type")) lastField = target; });
addEventListener("unhandledrejection", event => say(event.reason.message));
addEventListener("beforeunload", event => {
  if (hasUnsaved()) event.preventDefault();
});
