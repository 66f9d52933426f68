let known = {};

function quality({hasReader, hasText, estimate}) {
  if (!hasText) return "Name some shapes, or type a few lines and press Learn.";
  if (!hasReader) return "The text is spelt from the names. Learn makes it better.";
  if (!estimate) return "Learn needs three spot checks to estimate the errors. About every fifth line is one.";
  return `About ${percent(estimate.rate)} of the letters are wrong (likely ${percent(estimate.low)} `
    + `to ${percent(estimate.high)}), by ${estimate.lines} lines that were held back from learning.`;
}

function showStatus(now) {
  const isLearning = now.progress !== null, wasLearning = Number.isFinite(known.progress);
  byId("number").max = now.pages;
  byId("learn").ariaDisabled = isLearning;
  Object.assign(byId("progress"), {hidden: !isLearning, value: now.progress ?? 0});
  byId("status").textContent = [
    isLearning && "Learning. You can go on meanwhile.",
    now.read < now.pages && `Reading page ${now.read + 1} of ${now.pages}.`,
    now.unreadable.length && `Cannot read ${now.unreadable.join(", ")}.`,
    `${now.accepted} ${now.accepted === 1 ? "line is" : "lines are"} accepted.`,
    !isLearning && quality(now),
  ].filter(Boolean).join(" ");
  if (now.failure && !isLearning && wasLearning) say(now.failure);
  // A new reader changes the text, but never under someone's fingers.
  if (wasLearning && !isLearning && !now.failure && !hasUnsaved()) show();
  known = now;
}

async function watch() {
  try {
    showStatus(await get("/status"));
  } catch (error) {
    byId("status").textContent = error.message;
  }
  setTimeout(watch, 1000);
}

byId("learn").onclick = async () => {
  say("");
  known.progress = 0;
  showStatus(await (await ask("/learn", "POST", {})).json());
};

byId("download").onclick = async () => {
  byId("download").textContent = "Preparing …";
  try {
    const response = await ask(`/download/${byId("form").value}`);
    const name = response.headers.get("Content-Disposition").match(/filename="?([^";]*)/)[1];
    element("a", {href: URL.createObjectURL(await response.blob()), download: name}).click();
  } finally {
    byId("download").textContent = "Download";
  }
};

watch();
