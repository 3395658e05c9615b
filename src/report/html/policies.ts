import { definitionId } from '../../model/definition.ts';
import { groupBy } from '../../model/group-by.ts';
import { describeObject } from '../../model/object.ts';
import { DEFAULT_SEVERITY, type PolicyInfo, rankSeverity, type Severity } from '../../model/policy-info.ts';
import { type Breakdown, isBaselined, listFindings, type Total } from '../breakdown.ts';
import { type FleetContext, formatDefinitionName, formatResultTitle, type ReportedResult } from '../results.ts';
import { describePreview } from '../schedules.ts';
import { formatFirstNames } from '../text.ts';
import { type FindingRow, renderFindings } from './findings.ts';
import { renderPolicyGaps } from './gaps.ts';
import { type Content, formatQuantity, html, type Markup, renderFoldedList, renderProse } from './markup.ts';
import { findLargest, renderBar, renderCount, renderGapTag, renderSeverity } from './totals.ts';

// Shows the policies: an index, then a section with the remedy and the findings of each, and last those that found
// nothing. A policy with a gap is never among those.

/** The page lists no more findings than this. Its totals count them all. */
export const MAX_LISTED_FINDINGS = 50_000;

interface ReportedPolicy extends PolicyInfo {
  name: string;
  anchor: string;
  severity: Severity;
  total: Total;
  /** For an Action, this says what its findings are. */
  preview?: string;
  results: [ReportedResult, ...ReportedResult[]];
}

function listPolicies(results: readonly ReportedResult[], breakdown: Breakdown, fleet: FleetContext): ReportedPolicy[] {
  const byId = groupBy(results, definitionId);
  return [...breakdown.byPolicy].flatMap(([id, total], at) => {
    const group = byId.get(id);
    if (!group) return [];
    const [{ severity = DEFAULT_SEVERITY, category }] = group;
    const { description, remediation } = fleet.policies?.get(id) ?? {};
    const name = formatDefinitionName(group[0]);
    const preview = group[0].kind === 'Action' ? describePreview(group[0], fleet) : undefined;
    const anchor = `policy-${at + 1}`;
    return { name, anchor, severity, category, description, remediation, total, preview, results: group };
  });
}

/**
 * Says how many findings each policy may list. `policies` has the most severe first, and those get their room first.
 * Policies of one severity share what is left evenly, so that a large one does not crowd out a small one.
 */
function shareRows(policies: readonly ReportedPolicy[]): Map<ReportedPolicy, number> {
  const countListable = ({ total }: ReportedPolicy): number => total.findings - total.omitted;
  const shares = new Map<ReportedPolicy, number>();
  let left = MAX_LISTED_FINDINGS;
  for (const peers of groupBy(policies, ({ severity }) => severity).values()) {
    for (const [at, policy] of peers.toSorted((a, b) => countListable(a) - countListable(b)).entries()) {
      const share = Math.min(countListable(policy), Math.floor(left / (peers.length - at)));
      shares.set(policy, share);
      left -= share;
    }
  }
  return shares;
}

/** New findings come before those in the baseline. */
function listRows({ results }: ReportedPolicy, limit: number): FindingRow[] {
  const fresh: FindingRow[] = [];
  const baselined: FindingRow[] = [];
  for (const result of results) {
    if (fresh.length === limit) break;
    for (const finding of listFindings(result)) {
      const rows = isBaselined(finding) ? baselined : fresh;
      if (rows.length < limit) rows.push({ finding, result });
    }
  }
  return [...fresh, ...baselined].slice(0, limit);
}

function describeExcepted({ results, total }: ReportedPolicy): string | undefined {
  const names = results.flatMap(({ excepted = [] }) => excepted.flatMap(({ exception }) => exception ?? []));
  return total.excepted > 0
    ? `${formatQuantity(total.excepted, 'match', 'matches')} excepted by ${formatFirstNames(names)}`
    : undefined;
}

/** These are no answer, so they are counted nowhere. */
function renderUnconfirmed({ results }: ReportedPolicy): Content {
  const lines = results.flatMap((result) =>
    (result.unconfirmedMatches ?? []).map((match) => `${describeObject(match)} (${formatResultTitle(result)})`),
  );
  if (lines.length === 0) return undefined;
  const count = formatQuantity(lines.length, 'unconfirmed match', 'unconfirmed matches');
  return html`<p class="note">Not counted, because the run failed: ${count}. ${formatFirstNames(lines)}</p>`;
}

function renderPolicy(policy: ReportedPolicy, limit: number, showsCluster: boolean): Markup {
  const { name, anchor, severity, category, description, remediation, total, preview, results } = policy;
  const { findings, matches, baselined, gaps } = total;
  const facts = [
    matches > findings && formatQuantity(matches, 'match', 'matches'),
    baselined > 0 && html`${baselined} in the baseline`,
    describeExcepted(policy),
    category,
    findings > 0 && preview,
  ];
  const omitted = findings - limit;
  return html`<article id="${anchor}" class="card policy${(gaps > 0 || omitted > 0) && ' incomplete'}">
      <header>
        <h3>${name}</h3> ${renderSeverity(severity)}
        <p class="facts"><b>${findings > 0 && `${formatQuantity(findings, 'finding')} `}${renderGapTag(total)}</b>${facts.map((fact) => fact && html` · ${fact}`)}</p>
      </header>
      ${renderPolicyGaps(results)}
      ${description && html`<div class="description">${renderProse(description)}</div>`}
      ${findings > 0 && remediation && html`<div class="remedy"><h4>Remedy</h4>${renderProse(remediation)}</div>`}
      ${renderFindings(listRows(policy, limit), showsCluster)}
      ${omitted > 0 && html`<p class="omitted">Not listed: ${formatQuantity(omitted, 'more finding')}. <code>-o csv</code> has them all.</p>`}
      ${renderUnconfirmed(policy)}
    </article>\n`;
}

function renderIndex(policies: readonly ReportedPolicy[]): Markup {
  const largest = findLargest(policies.map(({ total }) => total));
  const rows = policies.map(
    ({ name, anchor, severity, total }) => html`<tr><th scope="row"><a href="#${anchor}">${name}</a></th>
      <td class="level">${renderSeverity(severity)}</td><td class="count">${renderCount(total)}</td>
      <td class="chart">${renderBar(total, largest)}</td></tr>`,
  );
  return html`<section id="policies" class="card">
      <h2>By policy</h2>
      <table class="totals">
        <thead><tr><th>Policy</th><th class="level">Severity</th><th class="count">Findings</th><td class="chart"></td></tr></thead>
        <tbody>${rows}</tbody>
      </table>
    </section>`;
}

function renderFindingsSection(policies: readonly ReportedPolicy[], { total, byCluster }: Breakdown): Markup {
  const shares = shareRows(policies);
  const listed = [...shares.values()].reduce((sum, share) => sum + share, 0);
  const omitted = total.findings - listed;
  return html`<section id="findings">
      <div class="toolbar">
        <h2>Findings</h2>
        <form role="search" hidden>
          <input type="search" aria-label="Filter the findings" placeholder="Filter by any text">
          <select name="cluster" aria-label="Cluster"><option value="">All clusters</option></select>
          <select name="namespace" aria-label="Namespace"><option value="">All namespaces</option></select>
          <output></output>
        </form>
        ${total.gaps > 0 && html`<a class="tag gap" href="#gaps">incomplete</a>`}
        <a href="#policies">All policies</a>
      </div>
      ${omitted > 0 && html`<p class="omitted">This page lists ${listed} findings, the most severe first. The totals also count the other ${omitted}, and <code>-o csv</code> has them all.</p>`}
      ${policies.map((policy) => renderPolicy(policy, shares.get(policy) ?? 0, byCluster.size > 1))}
    </section>`;
}

function renderQuietPolicy(policy: ReportedPolicy): Markup {
  const { name, severity, description, total, results } = policy;
  const read = total.listed > 0 ? `${formatQuantity(total.listed, 'object')} read` : 'no object to judge';
  // A result does not say how many objects were listed in each namespace.
  const facts = [!results[0].narrowedTo && read, describeExcepted(policy)];
  return html`<li><div><b>${name}</b><small>${[severity, ...facts].filter(Boolean).join(' · ')}</small></div>
    <div>${description && renderProse(description)[0]}</div></li>`;
}

export function renderPolicies(results: readonly ReportedResult[], breakdown: Breakdown, fleet: FleetContext): Content {
  const policies = listPolicies(results, breakdown, fleet);
  const unknown = policies.filter(({ total }) => total.findings === 0 && total.gaps > 0);
  unknown.sort((a, b) => rankSeverity(b.severity) - rankSeverity(a.severity));
  const open = [...policies.filter(({ total }) => total.findings > 0), ...unknown];
  const quiet = policies.filter(
    ({ total, results }) => total.findings + total.gaps === 0 && !results[0].classification,
  );
  const renderItems = (items: readonly ReportedPolicy[]): Markup => html`<ul>${items.map(renderQuietPolicy)}</ul>`;
  return [
    open.length > 0 && [renderIndex(open), renderFindingsSection(open, breakdown)],
    quiet.length > 0 &&
      html`<section id="quiet" class="card">
        <h2>${formatQuantity(quiet.length, 'policy', 'policies')} found nothing</h2>
        ${renderFoldedList(quiet, { shown: 50, noun: 'policies', renderItems })}
      </section>`,
  ];
}
