import { createHash } from 'node:crypto';
import { asMoonsieveError, hasReason, MoonsieveError } from '../model/errors.ts';
import { objectKey } from '../model/object.ts';
import { getAnnotation } from './annotations.ts';
import type { SyncStep } from './api.ts';
import { type SyncContext } from './context.ts';
import type { PlannedPatch } from './plan.ts';
import { retryOnConflict, toPreconditions } from './preconditions.ts';

// This file runs a set's `patches`. Merge and strategic patches run on every sync. A JSON patch may not be idempotent,
// so it runs once for each hash of the set.

/**
 * Runs a JSON patch unless it has already run. The same request adds a marker annotation, so the object itself shows
 * whether a patch whose answer was lost has run, and only one of two overlapping syncs can run it.
 */
function patchOnce({ api, set, options }: SyncContext, { index, ref, body }: PlannedPatch): Promise<void> {
  const marker = `moonsieve.dev/patched-${createHash('sha256').update(set.owner).digest('hex').slice(0, 16)}`;
  return retryOnConflict(async () => {
    const live = await api.get(ref, options.signal);
    if (!live) throw new MoonsieveError('NotFound', 'it does not exist');
    const [, hash, last] = /^(.*) (\d+)$/.exec(getAnnotation(live, marker) ?? '') ?? [];
    if (hash === set.hash && Number(last) >= index) return;
    const unchanged = {
      op: 'replace',
      path: '/metadata/resourceVersion',
      value: toPreconditions(live).resourceVersion,
    };
    const operations = [...Object.values(body), unchanged];
    // Only the server knows what annotations the patch leaves, and whether there is a map to add one to.
    const preview = await api.patch(ref, 'json', operations, { ...options, dryRun: true });
    if (options.dryRun) return;
    const value = { ...preview.metadata?.annotations, [marker]: `${set.hash} ${index}` };
    await api.patch(ref, 'json', [...operations, { op: 'add', path: '/metadata/annotations', value }], options);
  });
}

/**
 * Runs one patch. `marked` has the key of each object whose marker annotation may be the only record that a JSON patch
 * has run, because the inventory has not been saved since.
 */
async function runPatch(
  context: SyncContext,
  patch: PlannedPatch,
  marked: Set<string>,
): Promise<Pick<SyncStep, 'outcome' | 'reason' | 'message'>> {
  const { api, set, tracker, options } = context;
  const { index, ref, type, body } = patch;
  const count = tracker.patched?.hash === set.hash ? tracker.patched.count : 0;
  if (type === 'json' && index < count) return { outcome: 'Succeeded', message: 'it has already run' };
  if (type !== 'json' && marked.has(objectKey(ref))) {
    // This patch may erase the marker, so the inventory has to record the earlier patch first.
    await tracker.save();
    marked.clear();
  }
  await tracker.checkpoint(1);
  if (type === 'json') marked.add(objectKey(ref));
  try {
    await (type === 'json' ? patchOnce(context, patch) : api.patch(ref, type, body, options));
  } catch (error) {
    options.signal.throwIfAborted();
    const created = tracker.rows.get(objectKey(ref))?.action === 'Create';
    if (options.dryRun && created && hasReason(error, 'NotFound', 'KindNotServed')) {
      return { outcome: 'Succeeded', message: 'the server cannot check it until the object is created' };
    }
    const { reason, message } = asMoonsieveError(error);
    return { outcome: 'Failed', reason, message };
  }
  tracker.patched = { hash: set.hash, count: Math.max(count, index + 1) };
  return { outcome: 'Succeeded' };
}

export function toPatchStep({ index, ref }: PlannedPatch, outcome: SyncStep['outcome']): SyncStep {
  return { ...ref, action: 'Patch', patch: index, outcome };
}

/** Runs the patches in order, up to the first that fails. */
export async function runPatches(context: SyncContext, patches: PlannedPatch[]): Promise<SyncStep[]> {
  const steps: SyncStep[] = [];
  const marked = new Set<string>();
  for (const patch of patches) {
    const stopped = steps.length > 0 && steps.at(-1)?.outcome !== 'Succeeded';
    steps.push({
      ...toPatchStep(patch, 'Skipped'),
      ...(stopped ? { message: 'an earlier patch has failed' } : await runPatch(context, patch, marked)),
    });
  }
  return steps;
}
