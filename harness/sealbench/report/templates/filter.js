const search = document.getElementById("search");
const reason = document.getElementById("reason");
const cases = [...document.querySelectorAll("details.case")];

function filter() {
  const words = search.value.toLowerCase();
  for (const item of cases) {
    item.hidden = (reason.value !== "" && item.dataset.why !== reason.value)
      || (words !== "" && !item.textContent.toLowerCase().includes(words));
  }
  const shown = cases.filter((item) => !item.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${cases.length}`;
}

if (search) {
  search.addEventListener("input", filter);
  reason.addEventListener("change", filter);
  filter();
}
