// Each row lists the numbers of the options that it belongs to, and a link those that it chooses.
const form = document.querySelector("#filters");
const selects = [...form.querySelectorAll("select")];
const search = form.querySelector("input");
const rows = [...document.querySelectorAll("[data-in]")];

function filter() {
  const chosen = selects.map(select => select.value).filter(Boolean);
  const words = search.value.toLowerCase();
  for (const row of rows) {
    const own = row.dataset.in.split(" ");
    const hasWords = () => !words || row.textContent.toLowerCase().includes(words);
    row.hidden = !(chosen.every(number => own.includes(number)) && hasWords());
  }
  const shown = rows.filter(row => !row.hidden);
  form.querySelector("output").value = `${shown.length} of ${rows.length} rows`;
  return shown;
}

function choose(numbers) {
  search.value = "";
  for (const select of selects) {
    select.value = [...select.options].find(x => numbers.includes(x.value))?.value ?? "";
  }
  return filter();
}

document.addEventListener("click", event => {
  const link = event.target.closest("[data-show]");
  if (!link) return;
  const [first] = choose(link.dataset.show.split(" "));
  if (first && link.dataset.show) first.open = true;
});
form.addEventListener("input", filter);
form.hidden = false;
filter();
