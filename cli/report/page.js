"use strict";
const table = document.getElementById("cases");
const nameFilter = document.getElementById("filter");
const statusFilter = document.getElementById("status");

function applyFilters() {
  const words = nameFilter.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const group of table.tBodies) {
    const name = group.dataset.name.toLowerCase();
    const wanted = !statusFilter.value || group.dataset.status === statusFilter.value;
    group.hidden = !wanted || !words.every((word) => name.includes(word));
    if (!group.hidden) shown += 1;
  }
  document.getElementById("shown").textContent = `${shown} of ${table.tBodies.length} shown`;
}

nameFilter.addEventListener("input", applyFilters);
statusFilter.addEventListener("change", applyFilters);
table.addEventListener("click", (event) => {
  const button = event.target.closest("th button");
  if (!button) return;
  const details = button.closest("tr").nextElementSibling;
  details.hidden = !details.hidden;
  button.setAttribute("aria-expanded", String(!details.hidden));
});
applyFilters();
