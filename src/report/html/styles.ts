/** The page's style sheet. Colour only repeats what the words say, and paper is always light. */
export const STYLES = `
:root {
  color-scheme: light;
  --page: #f4f5f8; --card: #fff; --text: #1b2030; --muted: #5b6376; --line: #dfe2ea; --link: #2750c4;
  --critical: #8c1046; --high: #d9432f; --medium: #e3a008; --low: #4a8fd9; --info: #98a1b3;
  --gap: #7a2e00; --gap-fill: #fff1e0; --gap-line: #d9730d;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    color-scheme: dark;
    --page: #11141c; --card: #1a1e29; --text: #e6e9f2; --muted: #a0a8bb; --line: #2f3546; --link: #93b2ff;
    --critical: #f06bb3; --high: #f2624d; --medium: #e8b931; --low: #5c9fe8; --info: #7b8499;
    --gap: #ffd0a0; --gap-fill: #33220f; --gap-line: #e08a2e;
  }
}

* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  max-width: 74rem; margin: 0 auto; padding: 2rem 1.5rem;
  background: var(--page); color: var(--text);
  font: 0.9375rem/1.5 system-ui, sans-serif; overflow-wrap: anywhere;
}
h1, h2, h3, h4, p, ul { margin: 0; padding: 0; }
h1 { font-size: 1.6rem; letter-spacing: -0.02em; }
h2, h3 { font-size: 1.1rem; }
section > h2 { margin-bottom: 0.5rem; }
ul { list-style: none; }
b { font-weight: 600; }
a, summary { color: var(--link); }
summary { padding: 0.5rem 0; cursor: pointer; }
code { font: 0.875em ui-monospace, monospace; }
small, footer, .note { color: var(--muted); font-size: 0.8125rem; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
#scope { color: var(--muted); }
time { white-space: nowrap; }
.card, #gaps { margin: 1rem 0; padding: 1.1rem 1.4rem; border: 1px solid var(--line); border-radius: 0.6rem; }
.card { background: var(--card); }
.note { margin-top: 0.6rem; }
.lazy { content-visibility: auto; contain-intrinsic-height: auto 100rem; }

/* Severities and tags */
.critical { --severity: var(--critical); }
.high { --severity: var(--high); }
.medium { --severity: var(--medium); }
.low { --severity: var(--low); }
.info { --severity: var(--info); }
.severity { text-transform: capitalize; white-space: nowrap; }
.severity::before {
  content: ""; display: inline-block; margin-right: 0.4em;
  border: 0.33em solid var(--severity); border-radius: 0.15em;
}
.tag {
  display: inline-block; padding: 0 0.45em; border: 1px solid var(--muted); border-radius: 0.3rem;
  font-size: 0.75rem; font-weight: 600; line-height: 1.5; white-space: nowrap;
}
.gap { border: 1px dashed var(--gap-line); background: var(--gap-fill); color: var(--gap); }

/* Gaps and warnings */
#gaps { border: 2px solid var(--gap-line); background: var(--gap-fill); }
#gaps h2 { color: var(--gap); font-size: 1.25rem; }
#gaps .tag { border-style: solid; background: var(--card); text-align: center; }
#gaps li summary { padding: 0; font-size: 0.8125rem; }
.causes > li { display: grid; grid-template-columns: 4.75rem 1fr; gap: 0.75rem; align-items: baseline; margin-top: 0.75rem; }
.errors { font: 0.8125rem/1.6 ui-monospace, monospace; }
.policy-gap { margin-top: 0.5rem; }
.omitted { margin: 0.6rem 0; padding: 0.5rem 0.8rem; border: 1px dashed var(--muted); border-radius: 0.4rem; }
#warnings li { font-size: 0.875rem; }
#warnings small { margin-left: 0.5rem; }

/* Totals and charts */
#summary { display: grid; grid-template-columns: 2fr 3fr; gap: 1rem 2rem; align-items: center; }
.figure { font-size: 1.25rem; }
.figure b { font-size: 3rem; font-weight: 700; letter-spacing: -0.03em; line-height: 1.2; }
#headline ul { color: var(--muted); }
table { width: 100%; border-collapse: collapse; table-layout: fixed; font-variant-numeric: tabular-nums; }
caption { padding-bottom: 0.3rem; font-weight: 600; text-align: left; }
th, td { padding: 0.3rem 0.5rem; font-weight: 400; text-align: right; }
th:first-child { padding-left: 0; text-align: left; }
thead th { color: var(--muted); font-size: 0.8125rem; text-transform: capitalize; }
.totals thead th + th { width: 5.6rem; }
.totals thead { position: sticky; top: 0; background: var(--card); }
.totals tbody tr { border-top: 1px solid var(--line); }
.totals .level { width: 7rem; text-align: left; }
.totals thead .count, #severities th { width: 6.5rem; }
#severities .count { width: 5.5rem; }
#gaps ~ * :is(.totals thead, #severities) .count { width: 11.25rem; }
td.count { font-weight: 600; }
.count small { font-weight: 400; }
.zero { color: var(--muted); }
.chart { width: 22%; }
.bar { display: block; width: 100%; height: 0.75rem; overflow: visible; }
#severities .bar { height: 1.1rem; }
.bar rect { fill: var(--severity); stroke: var(--card); }
.bar .open { fill: var(--gap-fill); stroke: var(--gap-line); stroke-dasharray: 3 2; }

/* Findings */
.toolbar, .toolbar form { display: flex; flex-wrap: wrap; gap: 0.4rem 0.75rem; align-items: center; }
.toolbar { position: sticky; top: 0; z-index: 1; margin-top: 1.5rem; padding: 0.6rem 0; background: var(--page); }
.toolbar form { flex: 1; }
.toolbar > :last-child { margin-left: auto; }
input, select {
  padding: 0.3rem 0.6rem; border: 1px solid var(--muted); border-radius: 0.4rem;
  background: var(--card); color: inherit; font: inherit;
}
input { width: 15rem; }
select { max-width: 11rem; }
.policy, .policy :is(a, summary) { scroll-margin-top: 4rem; }
.toolbar + .policy { margin-top: 0.25rem; }
.policy header { display: flex; flex-wrap: wrap; gap: 0 0.9rem; align-items: baseline; }
.facts { margin-left: auto; color: var(--muted); }
.facts b { color: var(--text); }
.description, .remedy { margin: 0.6rem 0; }
.description p + p { color: var(--muted); font-size: 0.875rem; }
.remedy { padding: 0.5rem 0.8rem; border-radius: 0.4rem; background: var(--page); }
.remedy h4 { font-size: 0.8125rem; }
.findings > li, #quiet li, #others li {
  display: grid; gap: 0 1.25rem; padding: 0.45rem 0; border-top: 1px solid var(--line); font-size: 0.875rem;
}
.findings > li { grid-template-columns: 3fr 2fr 5fr; }
.more .findings { content-visibility: auto; contain-intrinsic-height: auto 350rem; }
.filtered .more .findings { contain-intrinsic-height: auto 30rem; }
.filtered .more > summary { display: none; }
.namespace, .cluster, .place, #quiet small, #others small { display: block; }
.place, .namespace::before, .cluster::before { color: var(--muted); }
.namespace::before { content: "namespace "; }
.cluster::before { content: "cluster "; }
#quiet li, #others li { grid-template-columns: 3fr 7fr; }
.waiting p { margin: 0.3rem 0 0 1rem; }

@media screen and (max-width: 68rem) {
  .chart { display: none; }
  .toolbar { position: static; }
  .toolbar form { flex-basis: 100%; order: 1; }
}
@media screen and (max-width: 52rem) {
  body { padding: 1rem 0.6rem; }
  .card, #gaps { padding: 0.8rem; }
  #summary, .findings > li, #quiet li, #others li, .causes > li { grid-template-columns: 1fr; }
  .causes > li { gap: 0.2rem; justify-items: start; }
  .facts, input { width: 100%; }
  .namespace, .cluster { display: inline; margin-right: 0.5rem; }
  #severities th { width: 5.5rem; }
  #gaps ~ * #severities .count { width: 6.5rem; }
  /* A name and its total share a line, above the numbers by severity. */
  :is(#clusters, #namespaces) tr { display: grid; grid-template-columns: repeat(5, 1fr); }
  :is(#clusters, #namespaces) tr > * { width: auto !important; padding: 0.15rem 0; }
  :is(#clusters, #namespaces) th:first-child { grid-area: 1 / 1 / 2 / 4; font-weight: 600; }
  :is(#clusters, #namespaces) .count { grid-area: 1 / 4 / 2 / 6; }
  thead .severity::before { display: none; }
  #policies thead th + th { width: 6.2rem !important; }
}
@media print {
  body { max-width: none; padding: 0; background: none; font-size: 10pt; }
  .card { padding: 0.6rem 0 0; border-width: 1px 0 0; border-radius: 0; }
  .toolbar { position: static; background: none; }
  .toolbar > :last-child, #findings:not(.filtered) form, .more > summary { display: none; }
  ::details-content, .lazy, .more .findings { content-visibility: visible; }
  tr, li, #summary { break-inside: avoid; }
  h2, .toolbar, .policy header, .description { break-after: avoid; }
  .totals thead th + th { width: 4.9rem; }
  .totals thead { position: static; }
  #gaps ~ * :is(.totals thead, #severities) .count { width: 9.5rem; }
  .totals .chart { display: none; }
}
`;
