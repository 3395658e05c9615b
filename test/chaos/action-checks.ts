import { isInterruption } from '../../src/actions/execute.ts';
import type { Result } from '../../src/client/index.ts';
import { groupBy } from '../../src/model/group-by.ts';
import { readyOf } from '../support/controller.ts';
import { type Actions, type Counter, EFFECTS, isActionWrite, ROUTES, type SubmittedAction } from './actions.ts';
import { differs } from './checks.ts';
import type { Rig } from './rig.ts';

async function readResults({ client }: Rig) {
  const results = (await client.status()).filter(({ kind }) => kind === 'Action');
  return new Map(results.map((result) => [result.name, result]));
}

/** Whether no worker will send anything more for it. A write whose outcome is unknown may stay so for good. */
function hasEnded({ status, reason }: Result) {
  if (status !== 'Failed') return status === 'Provisioned';
  return reason === 'OutcomeUnknown' || !(isInterruption(reason) || reason === 'RedisUnavailable');
}

/** Every Action has ended, and the status of each one that is a custom resource says how. */
export async function checkActionsEnded(rig: Rig, { submitted }: Actions) {
  const results = await readResults(rig);
  const { items } = await rig.plane.request('GET', '/apis/moonsieve.dev/v1/actions');
  return submitted.flatMap(({ name, route }) => {
    const result = results.get(name);
    if (result && !hasEnded(result)) return `${name} is ${result.status} ${result.reason} ${result.failureMessage}`;
    if (route === 'client') return result ? [] : `${name} has no result`;
    const ready = readyOf(items.find(({ metadata }: any) => metadata.name === name)?.status);
    // A controller that stops between marking an Action as started and submitting it leaves no result.
    return differs(
      `Ready of the resource ${name} (${ready?.message})`,
      ready?.reason,
      result?.status ?? 'OutcomeUnknown',
    );
  });
}

/** Returns, for each object of an Action, how many of the Action's writes it shows. */
function countWrites({ effect, replacement }: SubmittedAction, counters: Counter[]): number[] {
  if (effect === 'create') return [counters.length];
  if (effect === 'append') return counters.map(({ spec }) => spec.marks.length - 1);
  if (effect === 'count') return counters.map(({ spec }) => spec.count);
  const uid = counters[0]?.metadata.uid;
  if (!replacement) return [uid ? 0 : 1];
  return [uid === replacement ? 1 : 2];
}

/** Returns a complaint for each object, or collection, to which the API server accepted more than one write. */
function checkRequests({ proxy }: Rig) {
  const accepted = proxy.requests(isActionWrite).filter(({ serverStatus = Infinity }) => serverStatus < 300);
  return [...groupBy(accepted, ({ method, path }) => `${method} ${path}`)]
    .filter(([, requests]) => requests.length > 1)
    .map(([request, { length }]) => `the API server accepted ${request} ${length} times`);
}

/** Checks that no Action wrote twice, that each result tells the truth about its writes, and that Actions of each sort did write. */
export async function auditActions(rig: Rig, { submitted, listCounters, resubmits }: Actions) {
  const results = await readResults(rig);
  const counters = groupBy(await listCounters(), ({ metadata }) => metadata.namespace);
  const complaints = checkRequests(rig);
  const wrote = Object.fromEntries(EFFECTS.flatMap((effect) => ROUTES.map((route) => [`${effect} by ${route}`, 0])));
  const outcomes: Record<string, number> = {};

  for (const action of submitted) {
    const { name, effect, route } = action;
    const result = results.get(name);
    const outcome = result ? (result.reason ?? result.status) : 'never submitted';
    const writes = countWrites(action, counters.get(name) ?? []);
    const hasWritten = writes.some((count) => count > 0);
    const complain = (what: string) => complaints.push(`${name} ${what}: its objects show ${writes.join()} writes`);
    if (writes.some((count) => count > 1)) complain('wrote twice');
    if (outcome === 'Provisioned' && writes.includes(0)) complain('is Provisioned');
    // An Action on several objects can fail after it has written to some of them.
    const deniesWriting = !result || (effect !== 'count' && !['Provisioned', 'OutcomeUnknown'].includes(outcome));
    if (hasWritten && deniesWriting) complain(`ended as ${outcome}`);
    if (hasWritten) (wrote[`${effect} by ${route}`] as number)++;
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  }

  for (const [sort, count] of Object.entries(wrote)) if (count === 0) complaints.push(`no ${sort} wrote anything`);
  const writeRequests = rig.proxy.requests(isActionWrite).length;
  return {
    complaints,
    figures: { submitted: submitted.length, resubmits: resubmits(), writeRequests, wrote, outcomes },
  };
}
