let shownAddress = null;

// The address holds the screen, so Back and a reload show what it says.
function show() {
  const [wanted, ...numbers] = location.hash.slice(1).split("/");
  const screen = Object.hasOwn(SCREENS, wanted) ? wanted : "alphabet";
  shownAddress = location.hash;
  for (const name in SCREENS) byId(name).hidden = name !== screen;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${screen}`;
  return SCREENS[screen](...numbers.map(Number));
}

onhashchange = () => {
  const typed = [...unsaved].filter(field => field.isConnected && field.matches("#text *"));
  if (typed.length && !confirm("A line that you changed is not accepted yet. Leave it?")) {
    return history.replaceState(null, "", shownAddress);
  }
  for (const field of typed) unsaved.delete(field);
  show();
};
show();
