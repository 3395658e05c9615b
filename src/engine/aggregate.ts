import { groupBy } from '../model/group-by.ts';
import { compareText } from '../model/json.ts';
import { type Failure, type Match, manifestKey } from '../model/result.ts';
import { MB } from '../sandbox/protocol.ts';
import { OutdatedTaskError } from '../sandbox/task-queue.ts';
import { toBreachFault, toRunFailure } from './faults.ts';
import { createLookupAnswerer } from './lookups/answers.ts';
import { type EngineCall, reportSlow, runInSandbox, type TaskEnding } from './sandbox-call.ts';
import { ABANDONED, findAggregateScript, printLine, type SelectionState } from './selection-state.ts';
import type { ScriptCost } from './slow-scripts.ts';
import {
  type AggregateReply,
  type AggregateTask,
  joinScripts,
  type SandboxReplies,
  SLOW_AGGREGATE_MS,
} from './tasks.ts';
import { toTraceRequest } from './traces.ts';

// An aggregate script is one that is given all the selected objects at once: `aggregatedSelection`, `evaluateHealth` or
// `aggregatedClassification`.

/** More input than this takes long to parse, and parsing cannot be interrupted. */
const MAX_QUICK_INPUT_BYTES = 16 * MB;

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

function recordCost(cost: ScriptCost, ending: TaskEnding<AggregateTask>, { limits }: EngineCall): void {
  const spentMs = 'breach' in ending ? limits.aggregateTimeMs : (ending.reply.spentMs ?? 0);
  cost.addTime(spentMs);
  cost.isSlow = spentMs >= SLOW_AGGREGATE_MS;
}

/**
 * Runs the task, or resolves to undefined if it became outdated while it waited. A script that is not known to be slow need not wait
 * for slow ones, but may then be interrupted.
 */
async function attemptTask(
  task: AggregateTask,
  selection: SelectionState,
  call: EngineCall,
  wasInterrupted: boolean,
): Promise<TaskEnding<AggregateTask> | undefined> {
  const { abandoned, size } = selection;
  const cost = call.slowScripts.getCost(joinScripts(task.script));
  const isSlow = wasInterrupted || cost.isSlow || size.inputBytes > MAX_QUICK_INPUT_BYTES;
  const releaseBytes = call.slowScripts.reserve(isSlow ? size.inputBytes : 0);
  if (isSlow) reportSlow(call);
  try {
    return await runInSandbox(call, task, {
      ...(isSlow ? { slow: cost } : { trial: task.trace ? undefined : { ...task, onTrial: true } }),
      abandoned,
      answer: createLookupAnswerer([selection]),
      onLongRun: call.onSlow && (() => reportSlow(call)),
      isOutdated: () => Boolean(abandoned?.aborted || (!isSlow && cost.isSlow)),
      onEnding: (ending) => recordCost(cost, ending, call),
    });
  } catch (error) {
    if (error instanceof OutdatedTaskError) return undefined;
    throw error;
  } finally {
    releaseBytes();
  }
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
  const task: AggregateTask = {
    type: 'aggregate',
    limits,
    now,
    script,
    lookups: Object.keys(spec.lookups ?? {}),
    cluster: selection.cluster,
    contract,
    upstream: spec.upstream,
    collectsResources: Boolean(spec.collectResources),
    printRoom,
    resources: input.map(({ json }) => json),
    sources: input.some(({ match }) => match.source) ? input.map(({ match }) => match.source) : undefined,
    trace: toTraceRequest(call.trace),
  };
  let wasInterrupted = false;
  while (!selection.abandoned?.aborted) {
    const ending = await attemptTask(task, selection, call, wasInterrupted);
    if (!ending) continue;
    const reply: SandboxReplies['aggregate'] =
      'reply' in ending ? ending.reply : { fault: toBreachFault(ending.breach, limits, 'aggregateTimeMs') };
    if ('interrupted' in reply) {
      wasInterrupted = true;
      continue;
    }
    for (const { text } of ending.notes) printLine(selection, text);
    for (const { from: _from, in: _role, ...trace } of reply.traces ?? []) call.trace?.onTrace({ ...trace, script });
    return 'fault' in reply ? toRunFailure(reply.fault, script, reply.object) : reply;
  }
  return ABANDONED;
}
