import type { ChangeEvent } from '../model/change-events.ts';
import { type ClusterRef, formatClusterId } from '../model/cluster.ts';
import type { DefinitionIdentity } from '../model/definition.ts';
import { type Finding, splitFindingKey } from '../model/findings.ts';
import type { Gap } from '../model/gaps.ts';
import { groupBy } from '../model/group-by.ts';
import { describeObject } from '../model/object.ts';
import { DEFAULT_SEVERITY, type PolicyInfo, rankSeverity, type Severity } from '../model/policy-info.ts';
import type { ResultSummary } from '../model/result.ts';
import { formatDefinitionName, formatResultTitle } from '../report/results.ts';
import { formatCount, formatFirstNames } from '../report/text.ts';
import { escapeSlack, formatCode, type Section } from './slack-markup.ts';
import { describeActions, groupByOutcome } from './slack-runs.ts';

// This file writes one Slack message. Its headline counts everything, and its sections name as much as Slack has room for.

/** Slack takes 50 blocks of 3,000 characters each, but refuses a message whose blocks come to about 13,000 together. */
const MAX_SECTIONS = 16;
const MAX_SECTION_LENGTH = 2900;
const MAX_TOTAL_LENGTH = 10_000;
const MAX_LINE_LENGTH = 300;

type Target = DefinitionIdentity & { cluster: ClusterRef };

/** What has changed since the last message. Each entry is about one definition on one cluster. */
export interface News {
  eventsLost: boolean;
  gaps: { summary: ResultSummary; gap: Gap }[];
  appeared: { summary: ResultSummary; policy: PolicyInfo; findings: Finding[] }[];
  /** Each of these events tells of a run that wrote or failed. */
  actions: ChangeEvent[];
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

/** An Action has no findings that a gap could hide. */
const nameSubject = ({ kind }: Target): string => (kind.endsWith('Action') ? 'Action' : 'check');

/** Gaps with one reason share a section, which quotes the first of them. */
function describeGaps(gaps: News['gaps']): Section[] {
  const groups = groupBy(gaps, ({ summary, gap }) => `${gap.state} ${summary.reason} ${nameSubject(summary)}`);
  return Array.from(groups.values(), (alike) => {
    const [{ summary, gap }] = alike;
    const noun = nameSubject(summary);
    const cause = alike.length > 1 ? `For example, ${formatResultTitle(summary)}: ${gap.message}` : gap.message;
    return {
      title: `:warning: *${gap.state}: ${formatCount(alike.length, noun)}${noun === 'check' ? ', so findings may be missing' : ''}*`,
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
    groupBy(news.gaps, ({ summary, gap }) => `${gap.state.toLowerCase()} ${nameSubject(summary)}`),
    ([noun, { length }]): [number, string] => [length, noun],
  );
  const countTargets = (targets: readonly Target[], rest: string): [number, string, string][] =>
    Array.from(groupBy(targets, nameSubject), ([noun, { length }]) => [length, noun, rest]);
  const counts: [count: number, noun: string, rest?: string][] = [
    ...gaps,
    [countFindings(news.appeared), 'new finding'],
    ...groupByOutcome(news.actions).map(({ noun, runs }): [number, string] => [runs.length, noun]),
    [sum(news.firstAnswers.map(({ count }) => count)), 'existing finding'],
    [countFindings(news.ended), 'finding', ' no longer matching'],
    ...countTargets(news.recovered, ' working again'),
    ...countTargets(news.dropped, ' no longer reported'),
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
      {
        type: 'context',
        elements: [
          toText(
            `${leftOut}\`moonsieve status NAME\` lists all the matches of a policy, and \`history NAME\` the runs of an Action.`,
          ),
        ],
      },
    ],
  };
}
