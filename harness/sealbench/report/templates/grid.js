// Draws each grid of cases by models. Every text goes in as textContent, never as markup.
const ROWS_AT_A_TIME = 100;
const dialog = document.getElementById("replies");
const data = (id) => JSON.parse(document.getElementById(id).textContent);

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function addReply(card, [outcome, detail, reply, reasoning]) {
  add(card, "p", outcome);
  add(card, "p", detail, "quiet");
  add(card, "pre", reply);
  if (reasoning) {
    const folded = add(card, "details");
    add(folded, "summary", "Reasoning");
    add(folded, "pre", reasoning);
  }
}

function showReplies(id, title, models, chosen) {
  const { prompt, replies } = data(id);
  const cards = dialog.querySelector(".side-by-side");
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector("pre").textContent = prompt;
  cards.replaceChildren();
  models.forEach((model, number) => {
    const card = add(cards, "article", "", number === chosen ? "chosen" : "");
    add(card, "b", model);
    replies[number].forEach((reply) => addReply(card, reply));
  });
  dialog.showModal();
  cards.children[chosen].scrollIntoView({ block: "nearest", inline: "center" });
}

function addHeading(table, models) {
  const heading = table.insertRow();
  add(heading, "th", "Case", "model");
  for (const model of models) {
    add(add(heading, "th", "", "shaded"), "span", model, models.length > 6 ? "upright" : "");
  }
}

function addCase(table, { title, category, credits }) {
  const row = table.insertRow();
  const name = add(row, "th", "", "model");
  add(name, "button", title);
  add(name, "span", category, "quiet");
  for (const credit of credits) {
    add(row, "td", Math.round(100 * credit), "shaded").style.setProperty("--share", credit);
  }
  return row;
}

function measured([title, category, credits], number) {
  const mean = credits.reduce((a, b) => a + b) / credits.length;
  const spread = credits.reduce((sum, credit) => sum + (credit - mean) ** 2, 0);
  return { title, category, credits, number, spread, hardest: -mean };
}

function drawGrid(section) {
  const id = section.dataset.grid;
  const { models, cases } = data(id);
  const all = cases.map(measured);
  const [search, order, table, more, count] = ["input", "select", "table", "p button", "p span"]
    .map((selector) => section.querySelector(selector));
  let wanted = [];

  function showMore() {
    const shown = table.rows.length - 1;
    for (const each of wanted.slice(shown, shown + ROWS_AT_A_TIME)) {
      addCase(table, each).addEventListener("click", ({ target }) => {
        showReplies(`${id}-${each.number}`, each.title, models, Math.max((target.cellIndex ?? 0) - 1, 0));
      });
    }
    more.hidden = table.rows.length > wanted.length;
    count.textContent = `${table.rows.length - 1} of ${wanted.length} cases.`;
  }

  function refill() {
    const words = search.value.toLowerCase();
    wanted = all.filter((each) => `${each.title} ${each.category}`.toLowerCase().includes(words));
    if (order.value) wanted.sort((a, b) => b[order.value] - a[order.value]);
    table.replaceChildren();
    addHeading(table, models);
    showMore();
  }

  search.addEventListener("input", refill);
  order.addEventListener("change", refill);
  more.addEventListener("click", showMore);
  refill();
}

dialog.querySelector("button").addEventListener("click", () => dialog.close());
document.querySelectorAll(".grid").forEach(drawGrid);
