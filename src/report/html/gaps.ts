import { formatClusterId } from '../../model/cluster.ts';
import { findGap, type Gap } from '../../model/gaps.ts';
import { groupBy } from '../../model/group-by.ts';
import { compareText } from '../../model/json.ts';
import { shorten } from '../../model/text.ts';
import { isOldAnswer } from '../breakdown.ts';
import { describeExceptionState, needsAttention } from '../exception-status.ts';
import { formatFaults } from '../result-details.ts';
import {
  type DefinitionWithoutTarget,
  describeMissingTarget,
  type FleetContext,
  formatDefinitionName,
  type ReportedResult,
} from '../results.ts';
import { describeMissedClusters } from '../schedules.ts';
import { formatFirstNames } from '../text.ts';
import { type Content, formatQuantity, html, type Markup, renderFoldedList, renderTime } from './markup.ts';

// Shows what keeps a report from being the whole and current answer. Results with one cause share an entry, so a
// cluster that is down is named once, and not once for each policy.

const STATES: readonly Gap['state'][] = ['Failed', 'Overdue', 'Partial', 'Pending'];

interface ResultGap extends Gap {
  result: ReportedResult;
}

function listGaps(results: readonly ReportedResult[]): ResultGap[] {
  const gaps = results.flatMap((result) => {
    // The time would make each message differ, so an entry gives it apart.
    const gap = findGap({ ...result, lastSuccessTime: undefined });
    return gap ? { ...gap, result } : [];
  });
  return gaps.sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));
}

/** Returns a phrase such as `big-claims on prod-1, prod-2`, or `42 policies on prod-1`. */
function describeResults(results: readonly ReportedResult[]): string {
  const policies = [...new Set(results.map(formatDefinitionName))];
  const clusters = formatFirstNames(results.map(({ cluster }) => formatClusterId(cluster)));
  return `${policies.length > 3 ? `${policies.length} policies` : policies.join(', ')} on ${clusters}`;
}

function renderEntry(state: string, body: Content): Markup {
  return html`<li><span class="tag gap">${state}</span><div>${body}</div></li>\n`;
}

function renderCause(gaps: readonly [ResultGap, ...ResultGap[]]): Markup {
  const [{ state, message, result }] = gaps;
  const results = gaps.map((gap) => gap.result);
  const times = results
    .filter((it) => isOldAnswer(it) && it.kind !== 'Action')
    .flatMap(({ lastSuccessTime }) => lastSuccessTime ?? [])
    .sort(compareText);
  const age =
    times[0] && html` ${times.length > 1 ? 'The oldest' : 'The last'} success was at ${renderTime(times[0])}.`;
  const errors = formatFaults({ ...result, failureMessage: undefined }).map((line) => html`<li>${shorten(line)}</li>`);
  return renderEntry(state, [
    html`<b>${describeResults(results)}</b><p>${shorten(message)}${age}</p>`,
    errors.length > 0 &&
      html`<details><summary>Errors of ${describeResults([result])}</summary><ul class="errors">${errors}</ul></details>`,
  ]);
}

function renderEntries(gaps: readonly ResultGap[], withoutTarget: readonly DefinitionWithoutTarget[]): Content {
  const entries = [
    ...withoutTarget.map((definition) => renderEntry('Not run', describeMissingTarget(definition))),
    ...Array.from(groupBy(gaps, ({ message }) => message).values(), renderCause),
  ];
  const renderItems = (items: readonly Markup[]): Markup => html`<ul class="causes">${items}</ul>`;
  return renderFoldedList(entries, { shown: 5, noun: 'causes', renderItems });
}

/** Returns the box at the top of the page, or nothing if every answer is whole and current. */
export function renderGaps(
  results: readonly ReportedResult[],
  withoutTarget: readonly DefinitionWithoutTarget[],
): Content {
  const gaps = listGaps(results);
  if (gaps.length + withoutTarget.length === 0) return undefined;
  const byState = groupBy(gaps, ({ state }) => state.toLowerCase());
  const states = Array.from(byState, ([state, { length }], at) => html`${at > 0 && ', '}${length} ${state}`);
  return html`<section id="gaps">
      <h2>This report is incomplete</h2>
      <p>
        ${gaps.length > 0 && html`Of ${formatQuantity(results.length, 'result')} (one for each policy and cluster): <b>${states}</b>.`}
        ${withoutTarget.length > 0 && html`<b>${formatQuantity(withoutTarget.length, 'definition')} ran on no cluster.</b>`}
        A total that is marked incomplete, old or unknown may be too low, or out of date.
      </p>
      ${renderEntries(gaps, withoutTarget)}
    </section>`;
}

/** Returns a line for each state, such as `Failed on prod-1, prod-2`, to stand beside one policy's findings. */
export function renderPolicyGaps(results: readonly ReportedResult[]): Markup[] {
  const byState = groupBy(listGaps(results), ({ state }) => state);
  return Array.from(byState, ([state, gaps]) => {
    const clusters = formatFirstNames(gaps.map(({ result }) => formatClusterId(result.cluster)));
    return html`<p class="policy-gap"><span class="tag gap">${state}</span> on ${clusters}. <a href="#gaps">See why</a></p>`;
  });
}

export function renderWarnings(results: readonly ReportedResult[], fleet: FleetContext): Content {
  const { exceptions = [] } = fleet;
  const warnings = results.flatMap((result) => (result.warnings ?? []).map((text) => ({ result, text })));
  const entries = Array.from(
    groupBy(warnings, ({ text }) => text),
    ([text, group]) =>
      html`<li>${shorten(text)} <small>${describeResults(group.map((it) => it.result))}</small></li>\n`,
  );
  entries.push(...exceptions.filter(needsAttention).map((it) => html`<li>${describeExceptionState(it)}</li>\n`));
  entries.push(...describeMissedClusters(fleet).map((text) => html`<li>${text}</li>\n`));
  if (entries.length === 0) return undefined;
  const renderItems = (items: readonly Markup[]): Markup => html`<ul>${items}</ul>`;
  return html`<section id="warnings" class="card">
      <h2>Warnings</h2>
      ${renderFoldedList(entries, { shown: 3, noun: 'warnings', renderItems })}
    </section>`;
}
