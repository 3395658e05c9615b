import type { ActionWriteReport, ChangeEvent } from '../model/change-events.ts';
import { type ClusterRef, formatClusterId } from '../model/cluster.ts';
import type { DefinitionIdentity } from '../model/definition.ts';
import { type Finding, splitFindingKey } from '../model/findings.ts';
import type { Gap } from '../model/gaps.ts';
import { groupBy } from '../model/group-by.ts';
import { describeObject } from '../model/object.ts';
import { DEFAULT_SEVERITY, type PolicyInfo, rankSeverity, type Severity } from '../model/policy-info.ts';
import type { ResultSummary } from '../model/result.ts';
import { escapeText, shorten } from '../model/text.ts';
import { summarizeActionWrites } from '../report/actions.ts';
import { formatDefinitionName, formatResultTitle } from '../report/results.ts';
import { formatCount, formatFirstNames } from '../report/text.ts';

// This file writes one Slack message. Its headline counts everything, and its sections name as much as Slack has room for.
// Users' text stands only in code spans and code blocks, where Slack formats nothing.

/** Slack takes 50 blocks of 3,000 characters each, but refuses a message whose blocks come to about 13,000 together. */
const MAX_SECTIONS = 16;
const MAX_SECTION_LENGTH = 2900;
const MAX_TOTAL_LENGTH = 10_000;
const MAX_LINE_LENGTH = 300;
const MAX_NAME_LENGTH = 100;

type Target = DefinitionIdentity & { cluster: ClusterRef };

/** What has changed since the last message. Each entry is about one definition on one cluster. */
export interface News {
  eventsLost: boolean;
  gaps: { summary: ResultSummary; gap: Gap }[];
  appeared: { summary: ResultSummary; policy: PolicyInfo; findings: Finding[] }[];
  actions: (ChangeEvent & { action: ActionWriteReport })[];
  firstAnswers: { summary: ResultSummary; count: number }[];
  ended: { summary: ResultSummary; wasEdited: boolean; findings: { key: string; exception?: string }[] }[];
  recovered: Target[];
  /** These were removed, or no longer pass the receiver's `match`. */
  dropped: Target[];
}

export const createNews = (eventsLost = false): News => ({
  eventsLost,
  gaps: [],
  appeared: [],
  actions: [],
  firstAnswers: [],
  ended: [],
  recovered: [],
  dropped: [],
});

interface Section {
  /** It is in Slack's markup. */
  title: string;
  /** These are plain text. */
  lines: string[];
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '`': "'" };

/** The entities also disarm `<!channel>`. Slack has no way to escape a backtick, so that becomes a quote. */
function escapeSlack(text: string, maxLength: number): string {
  const escaped = escapeText(shorten(text, maxLength)).replace(/[&<>`]/g, (it) => ENTITIES[it] ?? it);
  // Escaping can make a text six times as long.
  return escaped.length > 1.2 * maxLength && text.length > 8
    ? escapeSlack(shorten(text, text.length / 2), maxLength)
    : escaped;
}

const formatCode = (text: string): string => `\`${escapeSlack(text, MAX_NAME_LENGTH)}\``;

const sum = (counts: readonly number[]): number => counts.reduce((total, count) => total + count, 0);

const countFindings = (entries: readonly { findings: unknown[] }[]): number =>
  sum(entries.map((it) => it.findings.length));

const getSeverity = ({ summary }: { summary: ResultSummary }): Severity => summary.severity ?? DEFAULT_SEVERITY;

/** Groups the entries by their policy, with the most severe first. */
function groupByPolicy<T extends { summary: ResultSummary }>(entries: readonly T[]): [name: string, [T, ...T[]]][] {
  const rank = (entry: T): number => rankSeverity(entry.summary.severity);
  return [...groupBy(entries, ({ summary }) => formatDefinitionName(summary))].sort(
    ([, [a]], [, [b]]) => rank(b) - rank(a),
  );
}

const listClusters = (entries: readonly { summary: ResultSummary }[]): string =>
  formatFirstNames(entries.map(({ summary }) => formatClusterId(summary.cluster)));

/** Gives a line for each policy or for each cluster, whichever are fewer, since a cluster that is down fails all of its policies. */
function listTargets(targets: readonly Target[]): string[] {
  const getCluster = ({ cluster }: Target): string => formatClusterId(cluster);
  const [byPolicy, byCluster] = [groupBy(targets, formatDefinitionName), groupBy(targets, getCluster)];
  return Array.from((byPolicy.size <= byCluster.size ? byPolicy : byCluster).values(), (alike) =>
    [alike.map(formatDefinitionName), alike.map(getCluster)].map(formatFirstNames).join(' on '),
  );
}

/** Gaps with one reason share a section, which quotes the first of them. */
function describeGaps(gaps: News['gaps']): Section[] {
  return Array.from(groupBy(gaps, ({ summary, gap }) => `${gap.state} ${summary.reason}`).values(), (alike) => {
    const [{ summary, gap }] = alike;
    const cause = alike.length > 1 ? `For example, ${formatResultTitle(summary)}: ${gap.message}` : gap.message;
    return {
      title: `:warning: *${gap.state}: ${formatCount(alike.length, 'check')}, so findings may be missing*`,
      lines: [cause, ...listTargets(alike.map((it) => it.summary))],
    };
  });
}

function describeAppeared(appeared: News['appeared']): Section[] {
  return groupByPolicy(appeared).map(([name, entries]) => {
    const { remediation } = entries[0].policy;
    const lines = entries.flatMap(({ summary, findings }) =>
      findings.map((finding) => {
        const { message } = finding.matches[0];
        return `${formatClusterId(summary.cluster)}: ${describeObject(finding)}${message ? `: ${message}` : ''}`;
      }),
    );
    const remedy = remediation?.trim()
      ? `\nRemedy: \`${escapeSlack(remediation.trim().replace(/\s+/g, ' '), 200)}\``
      : '';
    return {
      title: `*${formatCount(lines.length, 'new finding')}* of ${formatCode(name)} (${getSeverity(entries[0])})${remedy}`,
      lines,
    };
  });
}

function describeActions(actions: News['actions']): Section[] {
  return actions.map((event) => ({
    title: `*An Action ran:* ${formatCode(formatResultTitle(event))}: ${summarizeActionWrites(event.action)}`,
    lines: event.action.items.map((item) => `${describeObject(item)}: ${item.outcome}`),
  }));
}

function listSections(news: News): Section[] {
  const firstAnswers = groupByPolicy(news.firstAnswers).map(([name, entries]) => {
    const count = formatCount(sum(entries.map((it) => it.count)), 'finding');
    return `${name} (${getSeverity(entries[0])}): ${count} on ${listClusters(entries)}`;
  });
  const ended = news.ended.flatMap(({ summary, wasEdited, findings }) =>
    findings.map(({ key, exception }) => {
      const edit = wasEdited ? ', since the policy was edited' : '';
      const why = exception ? `, which the Exception ${exception} now covers` : edit;
      return `${formatResultTitle(summary)}: ${describeObject(splitFindingKey(key))}${why}`;
    }),
  );
  const loss = 'Runs of Actions, and findings that came and went, may not be listed. What matches now is.';
  return [
    ...describeGaps(news.gaps),
    { title: ':warning: *Some changes were lost while Slack could not be told*', lines: news.eventsLost ? [loss] : [] },
    ...describeActions(news.actions),
    ...describeAppeared(news.appeared),
    { title: '*Existing findings*, seen for the first time', lines: firstAnswers },
    { title: '*No longer matching*', lines: ended },
    { title: '*Working again*', lines: listTargets(news.recovered) },
    { title: '*No longer reported here*, which does not mean mended', lines: listTargets(news.dropped) },
  ].filter(({ lines }) => lines.length > 0);
}

/** Returns the title and as many of the lines as fit in `maxLength`, and says how many more there are. */
function formatSection({ title, lines }: Section, maxLength: number): string {
  const shown: string[] = [];
  let room = maxLength - title.length - 40;
  for (const line of lines) {
    const escaped = escapeSlack(line, MAX_LINE_LENGTH);
    room -= escaped.length + 2;
    if (room < 0) break;
    shown.push(escaped);
  }
  if (shown.length < lines.length) shown.push(`and ${lines.length - shown.length} more`);
  return `${title}\n\`\`\`${shown.join('\n')}\`\`\``;
}

function formatHeadline(news: News): string {
  const gaps = Array.from(
    groupBy(news.gaps, ({ gap }) => gap.state),
    ([state, { length }]): [number, string] => [length, `${state.toLowerCase()} check`],
  );
  const counts: [count: number, noun: string, rest?: string][] = [
    ...gaps,
    [countFindings(news.appeared), 'new finding'],
    [news.actions.length, 'Action run'],
    [sum(news.firstAnswers.map(({ count }) => count)), 'existing finding'],
    [countFindings(news.ended), 'finding', ' no longer matching'],
    [news.recovered.length, 'check', ' working again'],
    [news.dropped.length, 'check', ' no longer reported'],
  ];
  const parts = counts.flatMap(([count, noun, rest = '']) => (count > 0 ? formatCount(count, noun) + rest : []));
  return `moonsieve: ${[...parts, ...(news.eventsLost ? ['some changes were lost'] : [])].join(', ')}`;
}

/** Returns the body for an incoming webhook, or undefined if there is no news. */
export function formatSlackMessage(news: News): { text: string; blocks: object[] } | undefined {
  const sections = listSections(news);
  if (sections.length === 0) return undefined;
  const shown = sections.slice(0, MAX_SECTIONS);
  const maxLength = Math.min(MAX_TOTAL_LENGTH / shown.length, MAX_SECTION_LENGTH);
  const text = formatHeadline(news);
  const leftOut =
    sections.length > shown.length ? `There was no room for ${sections.length - shown.length} more sections. ` : '';
  // `verbatim` keeps Slack from making links and mentions of bare words.
  const toText = (markup: string): object => ({ type: 'mrkdwn', text: markup, verbatim: true });
  return {
    text,
    blocks: [
      ...[text, ...shown.map((section) => formatSection(section, maxLength))].map((it) => ({
        type: 'section',
        text: toText(it),
      })),
      { type: 'context', elements: [toText(`${leftOut}\`moonsieve status NAME\` lists all the matches of a policy.`)] },
    ],
  };
}
