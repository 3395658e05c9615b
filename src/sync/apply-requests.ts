import { type FieldClash, findRefusal } from '../kube/refusals.ts';
import { MoonsieveError } from '../model/errors.ts';
import { hasRoundedNumber, isJsonObject, type Json, type JsonObject, ROUNDED_NUMBER_MESSAGE } from '../model/json.ts';
import { createMergePatch } from '../model/merge-patch.ts';
import { type KubeObject, toObjectRef } from '../model/object.ts';
import { type SyncContext } from './context.ts';
import { applyAndTakeOver, MERGING_MANAGER, readOwnership } from './field-managers.ts';
import { toPreconditions } from './preconditions.ts';
import { type MergedObject, mergeManifest } from './three-way-merge.ts';

// This file sends a manifest to the API server, normally by server-side apply. That refuses two things that `kubectl
// apply` accepts: a list with one key twice, and a change from one member of a union to another while the old one is a
// default or another manager's. Such a manifest is merged on the client and sent as one patch, so the server still
// checks all of it, and stores all of it or nothing.

/**
 * No object has this resourceVersion, and the server ignores the resourceVersion of an object that it creates. So an
 * apply that carries it either creates the object or fails. A POST would too, but would make the set the owner of every
 * defaulted field.
 */
const ONLY_IF_ABSENT = { resourceVersion: '1' };

function findValue(root: Json, steps: readonly string[]): Json | undefined {
  return steps.reduce<Json | undefined>(
    (value, step) => (Array.isArray(value) ? value[Number(step)] : isJsonObject(value) ? value[step] : undefined),
    root,
  );
}

/**
 * Removes from the merged object the fields that the manifest does not name, and that the server refuses in combination
 * with it. Returns whether it removed any.
 */
function resolveClash({ object, unnamed }: MergedObject, { field, rule }: FieldClash): boolean {
  const steps = field.split(/[.[\]]+/).filter(Boolean);
  const [parent, value] = [findValue(object, steps.slice(0, -1)), findValue(object, steps)];
  const words = rule.split(/\W+/);

  function remove(mapping: Json | undefined, isLeftover: (key: string, value: Json | undefined) => boolean): boolean {
    if (!isJsonObject(mapping)) return false;
    const leftovers = (unnamed.get(mapping) ?? []).filter((key) => key in mapping && isLeftover(key, mapping[key]));
    for (const key of leftovers) Reflect.deleteProperty(mapping, key);
    return leftovers.length > 0;
  }

  // The server's error names the leftover field itself, or the manifest's member of the union, or the mapping that
  // holds both. It capitalises a few fields, such as a Service's LoadBalancerSourceRanges.
  if (remove(parent, (key) => key.toLowerCase() === steps.at(-1)?.toLowerCase())) return true;
  if (rule.includes('more than')) {
    return remove(words.includes('field') ? value : parent, (_, member) => isJsonObject(member));
  }
  return [parent, value].some((mapping) => remove(mapping, (key) => words.includes(key)));
}

/**
 * Patches `live` into the merged object. If the server refuses a combination of fields, it drops the leftovers and
 * retries.
 */
async function patchMerged(context: SyncContext, live: KubeObject, merged: MergedObject): Promise<KubeObject> {
  const patch = createMergePatch(live, merged.object);
  if (hasRoundedNumber(patch))
    throw new MoonsieveError('Rejected', `a list that the set changes ${ROUNDED_NUMBER_MESSAGE}`);
  const metadata = { ...(patch.metadata as JsonObject | undefined), ...toPreconditions(live) };
  const options = { ...context.options, fieldManager: MERGING_MANAGER };
  try {
    return await context.api.patch(toObjectRef(live), 'merge', { ...patch, metadata }, options);
  } catch (error) {
    const resolved = findRefusal(error)?.clashes.filter((clash) => resolveClash(merged, clash)) ?? [];
    if (resolved.length === 0) throw error;
    return patchMerged(context, live, merged);
  }
}

/** Creates an object, or fails with Conflict if it exists. */
export async function createFromManifest({ api, options }: SyncContext, body: KubeObject): Promise<KubeObject> {
  try {
    return await api.apply({ ...body, metadata: { ...body.metadata, ...ONLY_IF_ABSENT } }, options);
  } catch (error) {
    if (!findRefusal(error)?.hasDuplicateKeys) throw error;
    return api.create(body, { ...options, fieldManager: MERGING_MANAGER });
  }
}

/**
 * Updates an object by server-side apply. `body` must carry the UID and resourceVersion of the object whose owner was
 * checked, as preconditions.
 */
export async function applyManifest(context: SyncContext, body: KubeObject): Promise<KubeObject> {
  try {
    return await applyAndTakeOver(context, body);
  } catch (error) {
    const refusal = findRefusal(error);
    if (!refusal?.hasDuplicateKeys && !refusal?.clashes.length) throw error;
    const live = await context.api.get(toObjectRef(body), context.options.signal);
    if (!live || live.metadata?.resourceVersion !== body.metadata?.resourceVersion) {
      throw new MoonsieveError('Conflict', 'it has been changed, replaced or deleted');
    }
    const stored = await patchMerged(context, live, mergeManifest(live, body, readOwnership(context, live)));
    if (refusal.hasDuplicateKeys || context.options.dryRun) return stored;
    // The content is now right. This apply makes the set the owner of the fields that already had its values.
    return applyAndTakeOver(context, { ...body, metadata: { ...body.metadata, ...toPreconditions(stored) } });
  }
}

/** Sends a manifest as a JSON merge patch. It removes only the fields that the server refuses beside the manifest's. */
export async function patchWithManifest(
  context: SyncContext,
  live: KubeObject,
  patch: JsonObject,
): Promise<KubeObject> {
  try {
    return await context.api.patch(toObjectRef(live), 'merge', patch, context.options);
  } catch (error) {
    if (!findRefusal(error)?.clashes.length) throw error;
    return patchMerged(context, live, mergeManifest(live, patch, {}));
  }
}
