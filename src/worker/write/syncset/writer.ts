import { isConfinedToNamespace } from '../../../guard/definition.ts';
import { checkDroppedCluster, prunesOnRemoval } from '../../../guard/targets.ts';
import { listWriteScripts } from '../../../kinds/registry.ts';
import { parseClusterId } from '../../../model/cluster.ts';
import { definitionId } from '../../../model/definition.ts';
import { prefixPlace } from '../../../model/errors.ts';
import { hashAnswer, hashParts } from '../../../model/hash.ts';
import { rowKey } from '../../../model/inventory.ts';
import { objectKey } from '../../../model/object.ts';
import type { CompletedOutcome, Failure } from '../../../model/result.ts';
import type { SyncProgress } from '../../../model/sync-status.ts';
import { type SyncSetWrites } from '../../../model/writes.ts';
import { readReplacement } from '../../../store/results.ts';
import type { DesiredSet, Step, SyncResult } from '../../../sync/set.ts';
import { selectForWrite } from '../selection.ts';
import { requireWrites, type WriteOutcome, type Writer } from '../writer.ts';
import { syncParts, tracksObjects } from './clusters.ts';
import { type Rendered, renderSet, type SyncSetRun } from './content.ts';

const MIN_WAIT_MS = 250;
const MAX_WAIT_MS = 5000;
const REPLACEMENT_WAIT_MS = 1000;

function desiredSet(run: SyncSetRun, content: Rendered): DesiredSet & Rendered {
  const { mode = 'Upsert', behavior = 'Apply', adoption, allowPrune = [], wait, timeoutMs } = run.definition.writes;
  const prune = { kinds: allowPrune.filter((it) => it !== 'EmptySet'), empty: allowPrune.includes('EmptySet') };
  const [owner, { fieldValidation }] = [definitionId(run.definition), run.definition];
  return {
    owner,
    ...content,
    mode,
    behavior,
    adoption,
    prune,
    wait,
    timeoutMs,
    fieldValidation,
    // The guard has checked such a set's namespaces, but could not know which of its kinds are cluster-scoped.
    confined: isConfinedToNamespace(run.definition),
  };
}

/** The progress as a run begins: what it knew, under the hash that it now tries. */
function begin(run: SyncSetRun, hash: string, closed?: true): SyncProgress {
  const before = run.progress;
  const { secretMappings = [], patches = [] } = run.definition.writes;
  const inventory = before?.inventory ?? { objects: [] };
  const tracked = new Set(inventory.objects.map(rowKey));
  const mapped = secretMappings.map(({ targetRef }) => objectKey({ apiVersion: 'v1', kind: 'Secret', ...targetRef }));
  const probed = new Date().toISOString();
  return {
    inventory,
    local: before?.local,
    hash,
    mapped: [...new Set([...mapped, ...(before?.mapped.filter((key) => tracked.has(key)) ?? [])])],
    patches:
      before?.hash === hash
        ? before.patches
        : patches.map(({ apiVersion, kind, namespace, name }) => ({ apiVersion, kind, namespace, name })),
    closed,
    probed,
    changed: before?.changed ?? probed,
  };
}

function conclude(progress: SyncProgress, before: SyncProgress | undefined, steps: readonly Step[]): SyncProgress {
  const patches = progress.patches.map((patch, index) => {
    const step = steps.find((it) => it.patch === index);
    if (step?.outcome !== 'Succeeded' && step?.outcome !== 'Failed') return patch;
    return { ...patch, outcome: step.outcome, message: step.message };
  });
  const unknown = steps.find(({ reason }) => reason === 'KindNotServed')?.message;
  const summary = (it: SyncProgress | undefined): string =>
    JSON.stringify([
      it?.inventory.objects.map(({ name, strategy, actuation }) => [name, strategy, actuation]),
      it?.patches.map(({ outcome }) => outcome),
      it?.unknown,
    ]);
  const after = { ...progress, patches, unknown };
  return summary(after) === summary(before) ? after : { ...after, changed: after.probed };
}

function outcomeOf({ state, failure, inventory }: SyncResult): WriteOutcome {
  if (state !== 'Waiting') return { failure };
  const waitedMs = Date.now() - (inventory.waiting?.since ?? Date.now());
  return { waitMs: Math.round(Math.min(Math.max(waitedMs / 10, MIN_WAIT_MS), MAX_WAIT_MS)) };
}

async function converge(run: SyncSetRun, set: DesiredSet & Rendered, progress: SyncProgress): Promise<WriteOutcome> {
  const result = await syncParts(run, set, progress);
  if (!tracksObjects(progress.local)) progress.local = undefined;
  await run.save(conclude(progress, run.progress, result.steps));
  return {
    ...outcomeOf(result),
    fields: run.dryRun ? { plan: result.steps.map(({ patch: _index, ...step }) => step) } : {},
  };
}

/** Nothing if the set has no gate. A gate that could not judge every object has failed. */
async function readGate(run: SyncSetRun): Promise<CompletedOutcome | Failure | undefined> {
  const { context, cluster, definition } = run;
  if (definition.spec.resourceSelectors.length === 0) return undefined;
  const api = context.clusters.connect(parseClusterId(cluster), definition.impersonate);
  const { outcome } = await selectForWrite(run, api);
  if ('reason' in outcome || outcome.counts.errors === 0) return outcome;
  const { errors, counts } = outcome;
  const [first] = errors;
  const message = `spec.when could not judge every object, so nothing was written: ${first && prefixPlace(first.message, first)}`;
  return { reason: 'LuaError', message, errors, counts };
}

/** A closed gate makes the set an empty one, which prunes only if it has opted in. Otherwise nothing is touched. */
async function withdraw(run: SyncSetRun, hash: string): Promise<WriteOutcome> {
  const set = desiredSet(run, { hash: hashParts([hash, 'closed']), objects: [], patches: [] });
  const progress = begin(run, hash, true);
  if (set.mode === 'Sync' && set.prune?.empty) return converge(run, set, progress);
  const local = progress.local && { ...progress.local, waiting: undefined };
  await run.save({ ...progress, inventory: { ...progress.inventory, waiting: undefined }, local });
  return { fields: run.dryRun ? { plan: [] } : {} };
}

/** Returns an outcome if an edit dropped the cluster, and the clusters that take its place are not ready. */
async function holdDroppedCluster({
  context,
  cluster,
  definition,
  lockHolder,
}: SyncSetRun): Promise<WriteOutcome | undefined> {
  if (!lockHolder?.target.desired.byEdit || !prunesOnRemoval(definition.document)) return undefined;
  const replacement = await readReplacement(context.db, lockHolder.target.definition);
  if (replacement.unready?.status === 'Provisioning') return { waitMs: REPLACEMENT_WAIT_MS };
  const failure = checkDroppedCluster(lockHolder.target.definition, cluster, replacement);
  return failure && { failure };
}

export const syncSetWriter: Writer<SyncSetWrites, SyncProgress> = {
  async apply(run) {
    const { context, definition } = run;
    requireWrites(context);
    await context.engine.check(definition.spec, listWriteScripts(definition.writes));
    const gate = await readGate(run);
    if (gate && 'reason' in gate) return { failure: gate };
    // Behind a closed gate nothing is rendered: such a cluster need not have the labels that the templates use.
    const content = gate?.answer.matches.length === 0 ? undefined : await renderSet(run, run.definition.writes);
    const { hash } = content ?? definition;
    const outcome = content
      ? await converge(run, desiredSet(run, content), begin(run, hash))
      : await withdraw(run, hash);
    if (outcome.failure) return { ...outcome, fields: { ...outcome.fields, hash } };
    const resultHash = hashParts([hash, ...(gate ? [hashAnswer(gate.answer)] : [])]);
    const found = gate && { matches: gate.answer.matches, counts: gate.counts };
    return { ...outcome, fields: { ...outcome.fields, ...found, hash, observedHash: hash, resultHash } };
  },

  async remove(run) {
    const { hash } = run.definition;
    const progress = begin(run, hash);
    if (!tracksObjects(progress.inventory) && !tracksObjects(progress.local)) return {};
    const held = await holdDroppedCluster(run);
    if (held) return held;
    requireWrites(run.context);
    return converge(run, { ...desiredSet(run, { hash, objects: [], patches: [] }), removing: true }, progress);
  },
};
