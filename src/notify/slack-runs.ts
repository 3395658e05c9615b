import type { ChangeEvent } from '../model/change-events.ts';
import { formatClusterId } from '../model/cluster.ts';
import { groupBy } from '../model/group-by.ts';
import { describeObject } from '../model/object.ts';
import { summarizeActionWrites } from '../report/actions.ts';
import { formatDefinitionName, formatResultTitle } from '../report/results.ts';
import { formatTime } from '../report/text.ts';
import { formatCode, type Section } from './slack-markup.ts';

// These sections of a Slack message tell of each run of an Action that wrote, failed or was refused.

const joinParts = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join(': ');

/** The ways in which a run can end, the worst first, each with the title of its section and its name in the headline. */
const RUN_OUTCOMES = {
  failed: { title: ":warning: *An Action's run failed:*", noun: 'failed Action run' },
  refused: { title: ":warning: *An Action's run was refused:*", noun: 'refused Action run' },
  done: { title: '*An Action ran:*', noun: 'Action run' },
};

export function groupByOutcome(
  runs: readonly ChangeEvent[],
): (Record<'title' | 'noun', string> & { runs: ChangeEvent[] })[] {
  const groups = groupBy(runs, ({ type, action }): string =>
    type !== 'Failed' ? 'done' : action ? 'failed' : 'refused',
  );
  return Object.entries(RUN_OUTCOMES).map(([outcome, words]) => ({ ...words, runs: groups.get(outcome) ?? [] }));
}

/** Of several runs, each gets a line before any object does, so that a large run hides no other. */
function describeRuns(title: string, runs: readonly [ChangeEvent, ...ChangeEvent[]]): Section {
  const [first] = runs;
  const describeWrites = ({ action }: ChangeEvent): string =>
    action?.items.length ? summarizeActionWrites(action) : '';
  const describeFailure = ({ reason, failureMessage }: ChangeEvent): string => joinParts(reason, failureMessage);
  const listObjects = ({ action }: ChangeEvent): string[] =>
    action?.items.map((item) => `${describeObject(item)}: ${item.outcome}`) ?? [];
  if (runs.length === 1) {
    return {
      title: joinParts(`${title} ${formatCode(formatResultTitle(first))}`, describeWrites(first)),
      lines: [describeFailure(first), ...listObjects(first)].filter(Boolean),
    };
  }
  const describeRun = (run: ChangeEvent): string =>
    joinParts(`${formatClusterId(run.cluster)} at ${formatTime(run.time)}`, describeWrites(run), describeFailure(run));
  return {
    title: `${title} ${formatCode(formatDefinitionName(first))}, ${runs.length} times`,
    lines: [
      ...runs.map(describeRun),
      ...runs.flatMap((run) => listObjects(run).map((line) => `${formatClusterId(run.cluster)}: ${line}`)),
    ],
  };
}

/** The runs of one Action that ended alike share a section, since a schedule is due on all of its clusters at once. */
export function describeActions(actions: readonly ChangeEvent[]): Section[] {
  return groupByOutcome(actions).flatMap(({ title, runs }) =>
    Array.from(groupBy(runs, formatDefinitionName).values(), (alike) => describeRuns(title, alike)),
  );
}
