import { SEVERITIES, type Severity } from '../../model/policy-info.ts';
import { type Breakdown, countIdlePolicies, type Total } from '../breakdown.ts';
import { type Content, formatQuantity, html, type Markup, renderFoldedList } from './markup.ts';

// Shows the totals and their charts. Each bar stands in a table beside the numbers that it draws, and a total that a gap
// touches says so in words.

const MOST_SEVERE_FIRST = SEVERITIES.toReversed();

/** In percent, the longest bar leaves this much room for the open end that marks an incomplete total. */
const OPEN_END = 12;

export function renderSeverity(severity: Severity): Markup {
  return html`<span class="severity ${severity}">${severity}</span>`;
}

export function renderGapTag({ findings, old, gaps }: Total): Content {
  const word = findings === 0 ? 'unknown' : old === findings ? 'old' : 'incomplete';
  return gaps > 0 && html`<span class="tag gap">${word}</span>`;
}

/** Returns the number of findings, which is never a plain number while there is a gap. */
export function renderCount(total: Total): Content {
  return total.gaps === 0 ? total.findings : [total.findings > 0 && [total.findings, ' '], renderGapTag(total)];
}

export function findLargest(totals: Iterable<Total>): number {
  return [...totals].reduce((largest, { findings }) => Math.max(largest, findings), 1);
}

/** The Content-Security-Policy forbids `style` attributes, so the lengths are those of SVG shapes. */
export function renderBar({ findingsBySeverity, gaps }: Total, largest: number): Markup {
  let end = 0;
  const renderPart = (name: string, width: number): Markup => {
    end += width;
    return html`<rect class="${name}" x="${(end - width).toFixed(1)}%" width="${width.toFixed(1)}%" height="100%"/>`;
  };
  const parts = MOST_SEVERE_FIRST.filter((severity) => findingsBySeverity[severity] > 0).map((severity) =>
    renderPart(severity, Math.max((findingsBySeverity[severity] / largest) * (100 - OPEN_END), 1.2)),
  );
  return html`<svg class="bar" aria-hidden="true">${parts}${gaps > 0 && renderPart('open', OPEN_END - 3)}</svg>`;
}

function renderHeadline({ total, byPolicy }: Breakdown): Markup {
  const { findings, matches, old, baselined, excepted, gaps } = total;
  const policies = [...byPolicy.values()].filter((it) => it.findings > 0).length;
  const idle = countIdlePolicies({ byPolicy });
  const facts = [
    findings > 0 &&
      `${formatQuantity(matches, 'match', 'matches')} of ${formatQuantity(policies, 'policy', 'policies')}`,
    findings + gaps === 0 && 'Every policy gave a whole and current answer',
    findings === 0 && gaps > 0 && 'Nothing was found, but not everything was checked',
    old > 0 && `${formatQuantity(old, 'finding')} from old answers`,
    baselined > 0 && html`${findings - baselined} new, ${baselined} in the baseline`,
    excepted > 0 && `${formatQuantity(excepted, 'match', 'matches')} excepted, and not counted`,
    idle > 0 && `${formatQuantity(idle, 'policy', 'policies')} had no object to judge`,
  ];
  const count =
    findings > 0 ? html`<b>${findings}</b> ${findings === 1 ? 'finding' : 'findings'}` : html`<b>No findings</b>`;
  return html`<div id="headline">
      <p class="figure">${findings === 0 && gaps > 0 ? html`<b>Unknown</b>` : count} ${gaps > 0 && html`<span class="tag gap">incomplete</span>`}</p>
      <ul>${facts.map((fact) => fact && html`<li>${fact}</li>`)}</ul>
    </div>`;
}

function renderSeverityChart({ bySeverity }: Breakdown): Markup {
  const largest = findLargest(bySeverity.values());
  const rows = Array.from(
    bySeverity,
    ([severity, total]) => html`<tr><th scope="row">${renderSeverity(severity)}</th>
      <td class="count">${total.results + total.gaps > 0 ? renderCount(total) : html`<small>no policy</small>`}</td>
      <td>${renderBar(total, largest)}</td></tr>`,
  );
  return html`<table id="severities"><caption>Findings by severity</caption><tbody>${rows}</tbody></table>`;
}

function renderTotalsTable(noun: 'cluster' | 'namespace', totals: Map<string, Total>, breakdown: Breakdown): Content {
  if (totals.size === 0) return undefined;
  const largest = findLargest(totals.values());
  const renderCell = ({ findingsBySeverity, gapsBySeverity }: Total, severity: Severity): Markup => {
    const count = findingsBySeverity[severity];
    if (gapsBySeverity[severity] > 0) return html`<td>${count > 0 && count}?</td>`;
    if (count > 0) return html`<td>${count}</td>`;
    return html`<td class="zero">${breakdown.bySeverity.get(severity)?.results ? 0 : '–'}</td>`;
  };
  const renderRow = ([name, total]: [string, Total]): Markup =>
    html`<tr><th scope="row">${name || html`<i>no namespace</i>`}</th>${MOST_SEVERE_FIRST.map((it) => renderCell(total, it))}
      <td class="count">${renderCount(total)}</td><td class="chart">${renderBar(total, largest)}</td></tr>`;
  const renderItems = (rows: readonly [string, Total][]): Markup => html`<table class="totals">
      <thead><tr><th>${noun}</th>${MOST_SEVERE_FIRST.map((it) => html`<th>${renderSeverity(it)}</th>`)}
      <th class="count">Findings</th><td class="chart"></td></tr></thead>
      <tbody>${rows.map(renderRow)}</tbody>
    </table>`;
  return html`<section id="${noun}s" class="card">
      <h2>By ${noun}</h2>
      ${renderFoldedList([...totals], { shown: 10, noun: `${noun}s`, renderItems })}
      ${breakdown.total.gaps > 0 && html`<p class="note">A question mark, or a bar with a dashed end, means that a result which counts here is <a href="#gaps">missing, partial or old</a>.</p>`}
    </section>`;
}

export function renderSummary(breakdown: Breakdown): Markup {
  return html`<section id="summary" class="card" aria-label="Summary">
      ${renderHeadline(breakdown)}
      ${renderSeverityChart(breakdown)}
    </section>`;
}

export function renderTotals(breakdown: Breakdown): Content {
  // A cluster with a gap comes first, so that it stays in view however many others have findings.
  const clusters = [...breakdown.byCluster].sort(([, a], [, b]) => Math.sign(b.gaps) - Math.sign(a.gaps));
  return [
    renderTotalsTable('cluster', new Map(clusters), breakdown),
    renderTotalsTable('namespace', breakdown.byNamespace, breakdown),
  ];
}
