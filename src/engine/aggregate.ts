import { groupBy } from '../model/group-by.ts';
import { compareText } from '../model/json.ts';
import { type Failure, type Match, manifestKey } from '../model/result.ts';
import { toBreachFault, toRunFailure } from './faults.ts';
import { type EngineCall, runInSandbox } from './sandbox-call.ts';
import { findAggregateScript, printLine, type SelectionState } from './selection-state.ts';
import type { AggregateReply } from './tasks.ts';
import { toTraceRequest } from './traces.ts';

// An aggregate script is one that is given all the selected objects at once: `aggregatedSelection`, `evaluateHealth` or
// `aggregatedClassification`.

/**
 * Lists the script's input selector by selector, each in the API server's order, because scripts that were written for
 * Sveltos or k8s-cleaner have always seen that. Those scripts also get an object once for every selector that selected it.
 */
function listInput({ spec, scans }: SelectionState): { match: Match; json: string }[] {
  const selected = [...groupBy(scans, (scan) => scan.selectorIndex).values()].flatMap((ofSelector) =>
    ofSelector
      .flatMap((scan) => scan.findings.selected)
      .map(({ match, json = '' }) => ({ match, json, path: `${match.namespace ?? ''}/${match.name}` }))
      .sort((a, b) => compareText(a.path, b.path)),
  );
  if (spec.upstream) return selected;
  // An object that two selectors list is given once, while two different manifests of one name are both given.
  const distinct = groupBy(selected, ({ match, json }) => `${manifestKey(match)}\0${match.uid ?? json}`);
  return Array.from(distinct.values(), ([first]) => first);
}

/** Runs the selection's aggregate script, even if no object was selected. Without such a script, the reply is empty. */
export async function runAggregateScript(
  selection: SelectionState,
  call: EngineCall,
): Promise<AggregateReply | Failure> {
  const { spec, printRoom } = selection;
  const { limits, now } = call;
  const aggregate = findAggregateScript(spec);
  if (!aggregate || selection.wrongVersion) return { answerBytes: 0 };
  const { script, contract } = aggregate;
  const input = listInput(selection);
  const ending = await runInSandbox(call, {
    type: 'aggregate',
    limits,
    now,
    lua: script.lua,
    contract,
    upstream: spec.upstream,
    collectsResources: Boolean(spec.collectResources),
    printRoom,
    resources: input.map(({ json }) => json),
    sources: input.some(({ match }) => match.source) ? input.map(({ match }) => match.source) : undefined,
    trace: toTraceRequest(call.trace),
  });
  for (const { text } of ending.notes) printLine(selection, text);
  if ('breach' in ending) return toRunFailure(toBreachFault(ending.breach, limits, 'aggregateTimeMs'), script);
  for (const { input, lines, reads } of ending.reply.traces ?? []) call.trace?.onTrace({ script, input, lines, reads });
  if ('fault' in ending.reply) return toRunFailure(ending.reply.fault, script);
  return ending.reply;
}
