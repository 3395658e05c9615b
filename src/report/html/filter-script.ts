/**
 * The page's only script. It shows the filter, which hides the findings that lack one of the typed words or are not in
 * the chosen cluster and namespace. A policy whose list is incomplete stays in view, since it may have more to say.
 */
export const FILTER_SCRIPT = String.raw`
const form = document.querySelector('#findings form');
const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const rows = findAll('.findings > li');
const selects = findAll('#findings select');
const texts = new Map();

function readText(row, policy) {
  if (!texts.has(row)) texts.set(row, (policy + ' ' + row.textContent).toLowerCase());
  return texts.get(row);
}

function applyFilter() {
  const words = form.querySelector('input').value.toLowerCase().match(/\S+/g) ?? [];
  const chosen = selects.filter(({ value }) => value);
  const isFiltered = words.length + chosen.length > 0;
  for (const policy of findAll('.policy')) {
    const title = findAll('h3, .severity', policy.firstElementChild).map((it) => it.textContent).join(' ');
    const blocks = findAll('.findings', policy);
    for (const block of blocks) {
      for (const row of block.children) {
        row.hidden =
          !words.every((word) => readText(row, title).includes(word)) ||
          !chosen.every(({ name, value }) => row.querySelector('.' + name)?.textContent === value);
      }
      block.hidden = [...block.children].every((row) => row.hidden);
    }
    policy.hidden = blocks.every((block) => block.hidden) && !policy.matches('.incomplete');
    for (const details of findAll('.more', policy)) details.open = isFiltered;
  }
  const counts = [rows.filter((row) => !row.hidden), rows].map(({ length }) => length.toLocaleString('en'));
  form.querySelector('output').value = isFiltered ? 'Filtered: ' + counts.join(' of ') + ' listed' : '';
  const section = document.querySelector('#findings');
  section.classList.toggle('filtered', isFiltered);
  if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
}

if (rows.length > 0) {
  for (const select of selects) {
    const values = new Set(rows.map((row) => row.querySelector('.' + select.name)?.textContent));
    for (const value of [...values].filter(Boolean).sort()) select.add(new Option(value, value));
    select.hidden = values.size < 2;
  }
  form.addEventListener('input', applyFilter);
  form.addEventListener('submit', (event) => event.preventDefault());
  form.hidden = false;
}
`;
