import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_TIMER_MS } from '../../async/cancellation.ts';
import type { ClusterApi } from '../../kube/clusters.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { describeError, isRetryable, type Reason } from '../../model/errors.ts';
import { type KubeObject, objectKey, toObjectRef } from '../../model/object.ts';
import type { Outcome } from '../../model/result.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import type { ListQuery } from '../../model/source.ts';
import type { TargetState } from '../../store/target-state.ts';
import { type Assignment, type ParsedAssignment, saveResults, toFinishedRun } from '../jobs/assignments.ts';
import type { JobContext } from '../jobs/context.ts';
import { evaluate, evaluateOn, runInSlot } from '../jobs/evaluation.ts';
import { firstOf } from './first-of.ts';
import { type Lists, listOf, only, recording } from './lists.ts';
import { awaitOverwrite, withStoredState } from './stored.ts';
import { outcomeOf, replaceVerdicts, type Verdicts, verdictsOf } from './verdicts.ts';

interface Member extends ParsedAssignment {
  /** The lists whose changes concern it. */
  lists: ListQuery[];
  /** Present while a change can be judged by itself. Otherwise a change reruns the member from a new list. */
  verdicts?: Verdicts;
  /** As this job last wrote it. */
  observed?: TargetState;
}

/** One list of everything, and then the changes after it. */
interface Round {
  context: JobContext;
  cluster: string;
  api: ClusterApi;
  token: number;
  members: Member[];
  /** Members that wait for a rerun. `alarm` rings when one is added. */
  outdated: Set<Member>;
  alarm: EventEmitter;
  /** The batch of changes that is being judged: two lists may concern one member. */
  turn: Promise<unknown>;
}

/** A change to an object can cure these. Other failures wait for their retry. */
const OBJECT_FAULTS: Reason[] = ['LuaError', 'CelError', 'LimitExceeded'];
const DEBOUNCE_MS = 100;
const MIN_RERUN_GAP_MS = 1000;
const RERUN_GAP_FACTOR = 9;

/**
 * Whether a verdict depends on one object alone, as one list reports it. An object that leaves a list's filter is
 * reported as deleted, though another list of its kind may still hold it.
 */
function isPerObject(spec: SelectionSpec, lists: readonly ListQuery[]): boolean {
  if (spec.aggregatedSelection || spec.evaluateHealth || spec.classifier) return false;
  return new Set(lists.map(({ group, kind }) => `${group}/${kind}`)).size === lists.length;
}

/** False if the store refused one: its definition has changed, or another job has taken it over. */
async function record(round: Round, outcomes: Map<Member, Outcome>, token: number, started: number): Promise<boolean> {
  const latest = ({ assignment, observed }: Member): Assignment => ({
    ...assignment,
    target: observed ?? assignment.target,
  });
  const runs = new Map(
    [...outcomes].map(([member, outcome]) => [toFinishedRun(latest(member), token, outcome), member]),
  );
  const known = [...outcomes.keys()].flatMap(({ observed }) => observed ?? []);
  const recorded = await saveResults(round.context, [...runs.keys()], started, known);
  for (const [run, member] of runs) member.observed = recorded.get(run);
  return recorded.size === runs.size;
}

function markOutdated(round: Round, member: Member): void {
  member.verdicts = undefined;
  round.outdated.add(member);
  round.alarm.emit('ring');
}

/** `changes` holds each changed object by its key, and undefined for one that is gone. */
async function judge(round: Round, list: ListQuery, changes: Map<string, KubeObject | undefined>): Promise<boolean> {
  const { context, cluster, api } = round;
  const started = performance.now();
  const concerned = round.members.filter(({ lists }) => lists.includes(list));
  for (const member of concerned) if (!member.verdicts) markOutdated(round, member);
  const members = concerned.filter(({ verdicts }) => verdicts);
  if (members.length === 0) return true;

  const source = only(
    api,
    list,
    [...changes.values()].filter((object) => object !== undefined),
  );
  const partial = await evaluate(context, cluster, members, source, true);
  const outcomes = new Map<Member, Outcome>();
  for (const [index, member] of members.entries()) {
    const { verdicts } = member;
    const fresh = verdictsOf(partial[index] as Outcome);
    if (!verdicts || !fresh) markOutdated(round, member);
    else if (!replaceVerdicts(verdicts, fresh, changes.keys())) continue;
    else if (verdicts.matches.size > context.engine.limits.matches) markOutdated(round, member);
    else outcomes.set(member, outcomeOf(verdicts));
  }
  return record(round, outcomes, round.token, started);
}

/** Returns when the list has to be made again. Tells whether that is because its watch failed. */
async function follow(round: Round, list: ListQuery, resourceVersion: string, signal: AbortSignal): Promise<boolean> {
  const batches = round.api.watch(list, resourceVersion, signal)[Symbol.asyncIterator]();
  try {
    for (;;) {
      const next = await batches.next().catch((error) => {
        signal.throwIfAborted();
        round.context.onWarning(round.cluster, `a watch ended: ${describeError(error)}`);
      });
      if (!next || next.done) return !next;
      const changes = new Map(
        next.value.map(({ type, object }) => [objectKey(toObjectRef(object)), type === 'DELETED' ? undefined : object]),
      );
      const judged = round.turn.then(() => judge(round, list, changes));
      round.turn = judged;
      if (!(await judged)) return false;
    }
  } finally {
    await batches.return?.();
  }
}

/** Returns when a new round would serve a member better: to retry it, or to judge its changes one by one again. */
async function rerunOutdated(round: Round, signal: AbortSignal): Promise<void> {
  const context = { ...round.context, signal };
  for (;;) {
    if (round.outdated.size === 0) await once(round.alarm, 'ring', { signal });
    await sleep(DEBOUNCE_MS, undefined, { signal });
    const members = [...round.outdated];
    round.outdated.clear();
    const started = performance.now();
    const token = await context.db.token();
    const found = await evaluateOn(context, round.cluster, members);
    const outcomes = new Map(members.map((member, index) => [member, found[index] as Outcome]));
    if (!(await record(round, outcomes, token, started))) return;
    for (const [{ definition, lists }, outcome] of outcomes) {
      if ('reason' in outcome) {
        if (isRetryable(outcome.reason)) return;
      } else if (isPerObject(definition.spec, lists) && outcome.counts.errors === outcome.errors.length) return;
    }
    await sleep(Math.max(MIN_RERUN_GAP_MS, (performance.now() - started) * RERUN_GAP_FACTOR), undefined, { signal });
  }
}

function memberOf(runnable: ParsedAssignment, outcome: Outcome, all: Lists): Member {
  const { spec } = runnable.definition;
  if ('reason' in outcome && !OBJECT_FAULTS.includes(outcome.reason)) return { ...runnable, lists: [] };
  const lists = [...new Set(spec.resourceSelectors.flatMap((selector) => listOf(all, selector) ?? []))];
  return { ...runnable, lists, verdicts: isPerObject(spec, lists) ? verdictsOf(outcome) : undefined };
}

/**
 * Runs definitions of one identity from new lists, and keeps their results current until one is due again or a watch
 * ends. Tells whether the next round has to `probe`: that is, make sure of a watch before it reports a success.
 */
export async function runRound(
  context: JobContext,
  cluster: string,
  watched: readonly ParsedAssignment[],
  probe: boolean,
): Promise<boolean> {
  const started = performance.now();
  const runnables = await withStoredState(context.db, watched);
  const api = context.clusters.connect(parseClusterId(cluster), runnables[0]?.definition.impersonate);
  const token = await context.db.token();
  const lists: Lists = new Map();
  const found = await runInSlot(context, recording(api, lists, probe), (source) =>
    evaluate(context, cluster, runnables, source, true),
  );
  const outcomes = new Map(
    runnables.map((it, index) => [memberOf(it, found[index] as Outcome, lists), found[index] as Outcome]),
  );
  const members = [...outcomes.keys()];
  const round: Round = {
    context,
    cluster,
    api,
    token,
    members,
    outdated: new Set(),
    alarm: new EventEmitter(),
    turn: Promise.resolve(),
  };
  if (!(await record(round, outcomes, token, started))) return probe;
  await context.onHealthy();

  let failed = probe && found.some((outcome) => 'reason' in outcome && !OBJECT_FAULTS.includes(outcome.reason));
  const due = members.reduce(
    (time, { observed }) => Math.min(time, observed?.state?.due ?? 0),
    Number.POSITIVE_INFINITY,
  );
  await firstOf(context.signal, [
    (signal) => sleep(Math.min(Math.max(due - Date.now(), 0), MAX_TIMER_MS), undefined, { signal }),
    (signal) => awaitOverwrite(context.db, members, signal),
    (signal) => rerunOutdated(round, signal),
    ...[...lists].map(([list, resourceVersion]) => async (signal: AbortSignal) => {
      if (await follow(round, list, resourceVersion, signal)) failed = true;
    }),
  ]);
  return failed;
}
