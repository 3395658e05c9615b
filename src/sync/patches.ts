import { createHash } from 'node:crypto';
import { asMoonsieveError, hasReason, MoonsieveError } from '../model/errors.ts';
import { objectKey } from '../model/object.ts';
import { getAnnotation } from './annotations.ts';
import { type Pass, retryOnConflict, toPreconditions } from './pass.ts';
import type { PlannedPatch } from './plan.ts';
import type { Step } from './set.ts';

/**
 * The patch and an annotation that says so are one write. So the object itself tells whether a patch whose answer was
 * lost has run, and of two runs that overlap only one can make it.
 */
function patchOnce({ api, set, options }: Pass, { index, ref, body }: PlannedPatch): Promise<void> {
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

/** `marked` has the key of each object on which only the marker annotation may record that a JSON patch has run. */
async function run(
  pass: Pass,
  patch: PlannedPatch,
  marked: Set<string>,
): Promise<Pick<Step, 'outcome' | 'reason' | 'message'>> {
  const { api, set, journal, options } = pass;
  const { index, ref, type, body } = patch;
  const count = journal.patched?.hash === set.hash ? journal.patched.count : 0;
  if (type === 'json' && index < count) return { outcome: 'Succeeded', message: 'it has already run' };
  if (type !== 'json' && marked.has(objectKey(ref))) {
    // This patch may erase the marker, so the inventory has to record the earlier patch first.
    await journal.flush();
    marked.clear();
  }
  await journal.checkpoint(1);
  if (type === 'json') marked.add(objectKey(ref));
  try {
    await (type === 'json' ? patchOnce(pass, patch) : api.patch(ref, type, body, options));
  } catch (error) {
    options.signal.throwIfAborted();
    const created = journal.entries.get(objectKey(ref))?.action === 'Create';
    if (options.dryRun && created && hasReason(error, 'NotFound', 'KindNotServed')) {
      return { outcome: 'Succeeded', message: 'the server cannot check it until the object is created' };
    }
    const { reason, message } = asMoonsieveError(error);
    return { outcome: 'Failed', reason, message };
  }
  journal.patched = { hash: set.hash, count: Math.max(count, index + 1) };
  return { outcome: 'Succeeded' };
}

export function patchStep({ index, ref }: PlannedPatch, outcome: Step['outcome']): Step {
  return { ...ref, action: 'Patch', patch: index, outcome };
}

/** Runs the patches in order, up to the first that fails. */
export async function runPatches(pass: Pass, patches: PlannedPatch[]): Promise<Step[]> {
  const steps: Step[] = [];
  const marked = new Set<string>();
  for (const patch of patches) {
    const stopped = steps.length > 0 && steps.at(-1)?.outcome !== 'Succeeded';
    steps.push({
      ...patchStep(patch, 'Skipped'),
      ...(stopped ? { message: 'an earlier patch has failed' } : await run(pass, patch, marked)),
    });
  }
  return steps;
}
