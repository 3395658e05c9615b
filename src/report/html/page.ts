import { createHash } from 'node:crypto';
import { formatClusterId } from '../../model/cluster.ts';
import { definitionId } from '../../model/definition.ts';
import { findGap } from '../../model/gaps.ts';
import { describeExcepted, summarizeAction } from '../actions.ts';
import { computeBreakdown, isOldAnswer, type Total } from '../breakdown.ts';
import {
  describeClassification,
  type FleetContext,
  formatResultTitle,
  formatStatus,
  type ReportedResult,
  type ResultFormat,
  reportsWrites,
} from '../results.ts';
import { isScheduled } from '../schedules.ts';
import { summarizeInventory } from '../sync-sets.ts';
import { formatFirstNames } from '../text.ts';
import { FILTER_SCRIPT } from './filter-script.ts';
import { renderGaps, renderWarnings } from './gaps.ts';
import { type Content, formatQuantity, html, Markup, renderFoldedList, renderTime } from './markup.ts';
import { renderPolicies } from './policies.ts';
import { renderScheduledAction } from './schedules.ts';
import { STYLES } from './styles.ts';
import { renderSummary, renderTotals } from './totals.ts';

// This is `-o html`: one page that loads nothing, and that can be read without JavaScript. From the top, it has what was
// checked, the gaps, the totals, the findings of each policy, and the results that have no findings to show.

/** The page may use its own style sheet and script, and nothing else. */
function buildContentSecurityPolicy(): string {
  const allow = (source: string): string => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
  return `default-src 'none'; style-src ${allow(STYLES)}; script-src ${allow(FILTER_SCRIPT)}; base-uri 'none'; form-action 'none'`;
}

/** Whether it is a policy's answer, or stands for one that is missing. A result that is being removed is neither. */
function isCheck(result: ReportedResult): boolean {
  const hasAnswer = result.status === 'Provisioned' && result.matches !== undefined;
  return !reportsWrites(result) && (hasAnswer || findGap(result) !== undefined);
}

function describeOtherResult(result: ReportedResult, { now }: FleetContext): Content {
  const { conditions, inventory, classification } = result;
  if (isScheduled(result)) return renderScheduledAction(result, now);
  if (conditions) return summarizeAction(result);
  if (inventory) return summarizeInventory(result);
  if (!classification) return '';
  return describeClassification(classification) + (isOldAnswer(result) ? ', in an old answer' : '');
}

/** Lists what SyncSets and Actions wrote, what Classifiers decided, and what is being removed. */
function renderOtherResults(results: readonly ReportedResult[], fleet: FleetContext): Content {
  const others = results.filter((result) => !isCheck(result) || result.classification);
  if (others.length === 0) return undefined;
  const renderItem = (result: ReportedResult): Markup =>
    html`<li><div><b>${formatResultTitle(result)}</b><small>${formatStatus(result, result.reason)}${result.conditions && describeExcepted(result)}</small></div>
      <div>${describeOtherResult(result, fleet)}</div></li>`;
  const renderItems = (items: readonly ReportedResult[]): Markup => html`<ul>${items.map(renderItem)}</ul>`;
  return html`<section id="others" class="card">
      <h2>Other results</h2>
      ${renderFoldedList(others, { shown: 10, noun: 'results', renderItems })}
    </section>`;
}

/** Returns a phrase such as `12 policies on 2 clusters (prod-1, prod-2)`. */
function describeScope(checks: readonly ReportedResult[]): string {
  const [first] = checks;
  if (!first) return 'No policy was checked';
  const policies = formatQuantity(new Set(checks.map(definitionId)).size, 'policy', 'policies');
  const clusters = [...new Set(checks.map(({ cluster }) => formatClusterId(cluster)))];
  const names = formatFirstNames(clusters);
  const where = clusters.length > 1 ? `${formatQuantity(clusters.length, 'cluster')} (${names})` : names;
  return `${policies} on ${where}${first.narrowedTo ? `, in namespace ${first.narrowedTo.namespace} only` : ''}`;
}

function describeTotal({ findings, gaps }: Total): string {
  if (gaps === 0) return formatQuantity(findings, 'finding');
  return findings > 0 ? `incomplete, ${formatQuantity(findings, 'finding')}` : 'incomplete';
}

function renderPage(results: readonly ReportedResult[], fleet: FleetContext): Markup {
  const { withoutTarget = [], now = new Date() } = fleet;
  const checks = results.filter(isCheck);
  const counted = results.filter((result) => isCheck(result) || findGap(result));
  const breakdown = computeBreakdown(counted, fleet);
  return html`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${new Markup(buildContentSecurityPolicy())}">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>moonsieve report${checks.length > 0 && `: ${describeTotal(breakdown.total)}`}</title>
      <style>${new Markup(STYLES)}</style>
    </head>
    <body>
      <header>
        <h1>moonsieve report</h1>
        <p id="scope">${describeScope(checks)}, as of ${renderTime(now.toISOString())}</p>
      </header>
      <main>
        ${renderGaps(results, withoutTarget)}
        ${checks.length > 0 && renderSummary(breakdown)}
        ${renderWarnings(results, fleet)}
        ${checks.length > 0 && [renderTotals(breakdown), renderPolicies(checks, breakdown, fleet)]}
        ${renderOtherResults(results, fleet)}
      </main>
      <footer>
        A match is an object that a policy selected. A finding is one thing to fix: the matches of a workload and of its
        ReplicaSets, Jobs and Pods count as one.
        A policy that states no severity counts as medium.
      </footer>
      <script>${new Markup(FILTER_SCRIPT)}</script>
    </body>
    </html>\n`;
}

export const htmlFormat: ResultFormat = {
  format: (results, _view, fleet) => renderPage(results, fleet).text,
};
