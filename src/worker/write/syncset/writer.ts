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
import type { DesiredSet, SyncResult, SyncStep } from '../../../sync/api.ts';
import { selectForWrite } from '../selection.ts';
import { requireWrites, type WriteOutcome, type Writer } from '../writer.ts';
import { type RenderedSet, renderSet, type SyncSetRun } from './content.ts';
import { syncParts, tracksObjects } from './sync-parts.ts';

// This is the writer of SyncSets. It evaluates the set's `when`, renders its content for the cluster, syncs that, and
// keeps the inventory in the run's progress.

const MIN_WAIT_MS = 250;
const MAX_WAIT_MS = 5000;
const REPLACEMENT_WAIT_MS = 1000;

function buildDesiredSet(run: SyncSetRun, content: RenderedSet): DesiredSet & RenderedSet {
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

/**
 * Returns the progress that a run starts from: the stored inventories, under the hash of the content that it will try.
 * `closed` says that `when` matched nothing.
 */
function startProgress(run: SyncSetRun, hash: string, closed?: true): SyncProgress {
  const before = run.progress;
  const { secretMappings = [], patches = [] } = run.definition.writes;
  const inventory = before?.inventory ?? { objects: [] };
  const tracked = new Set(inventory.objects.map(rowKey));
  const mapped = secretMappings.map(({ targetRef }) => objectKey({ apiVersion: 'v1', kind: 'Secret', ...targetRef }));
  const probed = new Date(run.context.db.now()).toISOString();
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

/**
 * Adds the outcomes of the patches to the progress, and moves its `changed` time if this run ended differently from the
 * last.
 */
function finishProgress(
  progress: SyncProgress,
  before: SyncProgress | undefined,
  steps: readonly SyncStep[],
): SyncProgress {
  const patches = progress.patches.map((patch, index) => {
    const step = steps.find((it) => it.patch === index);
    if (step?.outcome !== 'Succeeded' && step?.outcome !== 'Failed') return patch;
    return { ...patch, outcome: step.outcome, message: step.message };
  });
  const unknown = steps.find(({ reason }) => reason === 'KindNotServed')?.message;
  const summarize = (it: SyncProgress | undefined): string =>
    JSON.stringify([
      it?.inventory.objects.map(({ name, strategy, actuation }) => [name, strategy, actuation]),
      it?.patches.map(({ outcome }) => outcome),
      it?.unknown,
    ]);
  const after = { ...progress, patches, unknown };
  return summarize(after) === summarize(before) ? after : { ...after, changed: after.probed };
}

/** A set that is waiting is checked again after a tenth of the time that it has waited so far, within limits. */
function toWriteOutcome({ state, failure, inventory }: SyncResult, now: number): WriteOutcome {
  if (state !== 'Waiting') return { failure };
  const waitedMs = now - (inventory.waiting?.since ?? now);
  return { waitMs: Math.round(Math.min(Math.max(waitedMs / 10, MIN_WAIT_MS), MAX_WAIT_MS)) };
}

async function syncAndSave(
  run: SyncSetRun,
  set: DesiredSet & RenderedSet,
  progress: SyncProgress,
): Promise<WriteOutcome> {
  const result = await syncParts(run, set, progress);
  if (!tracksObjects(progress.local)) progress.local = undefined;
  await run.save(finishProgress(progress, run.progress, result.steps));
  return {
    ...toWriteOutcome(result, run.context.db.now()),
    fields: run.dryRun ? { plan: result.steps.map(({ patch: _index, ...step }) => step) } : {},
  };
}

/**
 * Evaluates the set's `when`, or returns undefined if it has none. It is a failure if any object could not be
 * evaluated.
 */
async function evaluateWhen(run: SyncSetRun): Promise<CompletedOutcome | Failure | undefined> {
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

/**
 * Handles a set whose `when` matches nothing. That makes it an empty set, which prunes only if `allowPrune` lists
 * EmptySet. Otherwise nothing is touched.
 */
async function withdrawSet(run: SyncSetRun, hash: string): Promise<WriteOutcome> {
  const set = buildDesiredSet(run, { hash: hashParts([hash, 'closed']), objects: [], patches: [] });
  const progress = startProgress(run, hash, true);
  if (set.mode === 'Sync' && set.prune?.empty) return syncAndSave(run, set, progress);
  const local = progress.local && { ...progress.local, waiting: undefined };
  await run.save({ ...progress, inventory: { ...progress.inventory, waiting: undefined }, local });
  return { fields: run.dryRun ? { plan: [] } : {} };
}

/**
 * Returns an outcome that postpones or blocks the prune if an edit dropped this cluster, and the clusters that take its
 * place are not ready.
 */
async function checkReplacementsReady({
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
    const when = await evaluateWhen(run);
    if (when && 'reason' in when) return { failure: when };
    // Nothing is rendered if `when` matches nothing, since such a cluster need not have the labels that the templates
    // use.
    const content = when?.answer.matches.length === 0 ? undefined : await renderSet(run, run.definition.writes);
    const { hash } = content ?? definition;
    const outcome = content
      ? await syncAndSave(run, buildDesiredSet(run, content), startProgress(run, hash))
      : await withdrawSet(run, hash);
    if (outcome.failure) return { ...outcome, fields: { ...outcome.fields, hash } };
    const resultHash = hashParts([hash, ...(when ? [hashAnswer(when.answer)] : [])]);
    const found = when && { matches: when.answer.matches, counts: when.counts };
    return { ...outcome, fields: { ...outcome.fields, ...found, hash, observedHash: hash, resultHash } };
  },

  async remove(run) {
    const { hash } = run.definition;
    const progress = startProgress(run, hash);
    if (!tracksObjects(progress.inventory) && !tracksObjects(progress.local)) return {};
    const blocked = await checkReplacementsReady(run);
    if (blocked) return blocked;
    requireWrites(run.context);
    return syncAndSave(run, { ...buildDesiredSet(run, { hash, objects: [], patches: [] }), removing: true }, progress);
  },
};
