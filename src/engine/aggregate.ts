import { groupBy } from '../model/groups.ts';
import { compareText } from '../model/json.ts';
import { type Failure, type Match, manifestKey } from '../model/result.ts';
import { breachFault, endedBy } from './faults.ts';
import { ask, type Run } from './run.ts';
import { findAggregateScript, print, type SelectionState } from './tally.ts';
import type { Aggregated } from './tasks.ts';
import { requestOf } from './traces.ts';

/**
 * Selector by selector, each in the API server's order, which is what scripts written upstream have always seen.
 * Those also get an object once for every selector that selected it.
 */
function inputOf({ spec, parts }: SelectionState): { match: Match; json: string }[] {
  const selected = [...groupBy(parts, (part) => part.index).values()].flatMap((own) =>
    own
      .flatMap((part) => part.findings.selected)
      .map(({ match, json = '' }) => ({ match, json, path: `${match.namespace ?? ''}/${match.name}` }))
      .sort((a, b) => compareText(a.path, b.path)),
  );
  if (spec.upstream) return selected;
  // Two selectors list one object alike, while two manifests of one name differ.
  const distinct = groupBy(selected, ({ match, json }) => `${manifestKey(match)}\0${match.uid ?? json}`);
  return Array.from(distinct.values(), ([first]) => first);
}

/** Runs the spec's script for all the selected objects at once, if it has one, even when there are none. */
export async function aggregate(tally: SelectionState, run: Run): Promise<Aggregated | Failure> {
  const { spec, printRoom } = tally;
  const { limits, now } = run;
  const found = findAggregateScript(spec);
  if (!found || tally.wrongVersion) return { answerBytes: 0 };
  const given = inputOf(tally);
  const ending = await ask(run, {
    type: 'aggregate',
    limits,
    now,
    lua: found.script.lua,
    contract: found.contract,
    upstream: spec.upstream,
    collect: Boolean(spec.collectResources),
    printRoom,
    resources: given.map(({ json }) => json),
    sources: given.some(({ match }) => match.source) ? given.map(({ match }) => match.source) : undefined,
    trace: requestOf(run.trace),
  });
  for (const { text } of ending.notes) print(tally, text);
  if ('breach' in ending) return endedBy(breachFault(ending.breach, limits, 'aggregateTimeMs'), found.script);
  for (const { input, lines, reads } of ending.reply.traces ?? [])
    run.trace?.onTrace({ script: found.script, input, lines, reads });
  if ('fault' in ending.reply) return endedBy(ending.reply.fault, found.script);
  return ending.reply;
}
