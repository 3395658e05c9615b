import { formatClusterId } from '../../model/cluster.ts';
import { type Finding, getWorkload } from '../../model/findings.ts';
import { groupBy } from '../../model/group-by.ts';
import { compareText } from '../../model/json.ts';
import type { Match } from '../../model/result.ts';
import { shorten } from '../../model/text.ts';
import { isBaselined, isOldAnswer } from '../breakdown.ts';
import { describeMembers } from '../match-table.ts';
import { formatPlace, listPlaces, type ReportedResult } from '../results.ts';
import { formatFirstNames } from '../text.ts';
import { type Content, formatQuantity, html, type Markup, renderTime } from './markup.ts';

// Shows the findings of one policy, a row for each. The first few are in view, and the others are folded.

const SHOWN_ROWS = 10;
/** A browser lays out only the blocks that are in view, which keeps a list of any length quick to open and scroll. */
const ROWS_PER_BLOCK = 100;
const SHOWN_MESSAGES = 5;
const MAX_MESSAGE_LENGTH = 1000;

export interface FindingRow {
  finding: Finding;
  result: ReportedResult;
}

/** The workload's own manifests are the ones to edit, so a dependent's place is given only in their absence. */
function describePlaces(matches: readonly Match[]): string {
  const own = matches.filter((match) => !getWorkload(match));
  const placed = own.length > 0 ? own : matches.slice(0, 1);
  return formatFirstNames(placed.flatMap(listPlaces).map(formatPlace));
}

function renderMessage(alike: readonly [Match, ...Match[]]): Content {
  const [{ health, message = '' }] = alike;
  const places = describePlaces(alike);
  if (!(health || message || places)) return undefined;
  return html`<p>${health && html`<span class="tag">${health}</span> `}${shorten(message, MAX_MESSAGE_LENGTH)}${places && html` <code class="place">${places}</code>`}</p>`;
}

function renderMessages({ matches }: Finding): Content {
  const groups = [...groupBy(matches, ({ health, message }) => `${health}\0${message}`).values()];
  const more = groups.length - SHOWN_MESSAGES;
  return [
    groups.slice(0, SHOWN_MESSAGES).map(renderMessage),
    more > 0 && html`<small>and ${formatQuantity(more, 'other message')}</small>`,
  ];
}

function renderRow({ finding, result }: FindingRow, showsCluster: boolean): Markup {
  const { kind, name, namespace, matches } = finding;
  const members = matches.some(getWorkload) && describeMembers(matches);
  const [since] = matches.flatMap((match) => match.since ?? []).sort(compareText);
  const { lastSuccessTime } = result;
  const subject = html`${kind} <b>${name}</b>${members && `: ${members}`}`;
  const where = [
    namespace && html`<span class="namespace">${namespace}</span> `,
    showsCluster && html`<span class="cluster">${formatClusterId(result.cluster)}</span> `,
  ];
  const notes = [
    isBaselined(finding) && html` <span class="tag">in the baseline</span>`,
    since && html` <small>since ${renderTime(since)}</small>`,
    isOldAnswer(result) &&
      html` <span class="tag gap">old answer${lastSuccessTime && html` of ${renderTime(lastSuccessTime)}`}</span>`,
  ];
  return html`<li><div>${subject}</div> <div>${where}</div><div>${renderMessages(finding)}${notes}</div></li>\n`;
}

export function renderFindings(rows: readonly FindingRow[], showsCluster: boolean): Content {
  if (rows.length === 0) return undefined;
  const renderBlock = (block: readonly FindingRow[]): Markup =>
    html`<ul class="findings">\n${block.map((row) => renderRow(row, showsCluster))}</ul>`;
  if (rows.length <= SHOWN_ROWS + 2) return renderBlock(rows);
  const folded = rows.slice(SHOWN_ROWS);
  const blocks = Array.from({ length: Math.ceil(folded.length / ROWS_PER_BLOCK) }, (_, at) =>
    folded.slice(at * ROWS_PER_BLOCK, (at + 1) * ROWS_PER_BLOCK),
  );
  return html`${renderBlock(rows.slice(0, SHOWN_ROWS))}
    <details class="more"><summary>${folded.length} more findings</summary>${blocks.map(renderBlock)}</details>`;
}
