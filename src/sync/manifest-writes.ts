import { type Clash, findRefusal } from '../kube/refusals.ts';
import { MoonsieveError } from '../model/errors.ts';
import { holdsRoundedNumber, isJsonObject, type Json, type JsonObject, ROUNDED } from '../model/json.ts';
import { createMergePatch } from '../model/merge-patch.ts';
import { type KubeObject, toObjectRef } from '../model/object.ts';
import { applyAndTakeOver, MERGING_MANAGER, readOwnership } from './field-managers.ts';
import { type Pass, toPreconditions } from './pass.ts';
import { type Merged, mergeManifest } from './three-way-merge.ts';

// Server-side apply refuses two things that `kubectl apply` takes: a list with one key twice, and a change from one
// member of a union to another while the old one is a default or someone else's. Such a manifest is merged here and
// sent as one patch, so the server still checks all of it and stores all of it or nothing.

/**
 * No object has this version, and the server ignores the version of one that it creates. So an apply that carries it
 * creates or fails. A POST would too, but it would also make the set the owner of every default.
 */
const ONLY_IF_ABSENT = { resourceVersion: '1' };

function findValue(root: Json, steps: readonly string[]): Json | undefined {
  return steps.reduce<Json | undefined>(
    (value, step) => (Array.isArray(value) ? value[Number(step)] : isJsonObject(value) ? value[step] : undefined),
    root,
  );
}

/** Removes the fields that the manifest does not name and that the server will not have beside it. Returns whether there were any. */
function resolveClash({ object, unnamed }: Merged, { field, rule }: Clash): boolean {
  const steps = field.split(/[.[\]]+/).filter(Boolean);
  const [parent, value] = [findValue(object, steps.slice(0, -1)), findValue(object, steps)];
  const words = rule.split(/\W+/);

  function remove(holder: Json | undefined, isRival: (key: string, value: Json | undefined) => boolean): boolean {
    if (!isJsonObject(holder)) return false;
    const rivals = (unnamed.get(holder) ?? []).filter((key) => key in holder && isRival(key, holder[key]));
    for (const key of rivals) Reflect.deleteProperty(holder, key);
    return rivals.length > 0;
  }

  // The server names the leftover itself, or the manifest's member of the union, or the mapping that holds both.
  // It capitalises a few fields, such as a Service's LoadBalancerSourceRanges.
  if (remove(parent, (key) => key.toLowerCase() === steps.at(-1)?.toLowerCase())) return true;
  if (rule.includes('more than')) {
    return remove(words.includes('field') ? value : parent, (_, member) => isJsonObject(member));
  }
  return [parent, value].some((holder) => remove(holder, (key) => words.includes(key)));
}

async function patchMerged(pass: Pass, live: KubeObject, merged: Merged): Promise<KubeObject> {
  const patch = createMergePatch(live, merged.object);
  if (holdsRoundedNumber(patch)) throw new MoonsieveError('Rejected', `a list that the set changes ${ROUNDED}`);
  const metadata = { ...(patch.metadata as JsonObject | undefined), ...toPreconditions(live) };
  const options = { ...pass.options, fieldManager: MERGING_MANAGER };
  try {
    return await pass.api.patch(toObjectRef(live), 'merge', { ...patch, metadata }, options);
  } catch (error) {
    const resolved = findRefusal(error)?.clashes.filter((clash) => resolveClash(merged, clash)) ?? [];
    if (resolved.length === 0) throw error;
    return patchMerged(pass, live, merged);
  }
}

/** Creates an object, or fails with Conflict if it exists. */
export async function createFromManifest({ api, options }: Pass, body: KubeObject): Promise<KubeObject> {
  try {
    return await api.apply({ ...body, metadata: { ...body.metadata, ...ONLY_IF_ABSENT } }, options);
  } catch (error) {
    if (!findRefusal(error)?.hasDuplicateKeys) throw error;
    return api.create(body, { ...options, fieldManager: MERGING_MANAGER });
  }
}

/** Applies a manifest that carries the UID and version of the object whose owner was checked. */
export async function applyManifest(pass: Pass, body: KubeObject): Promise<KubeObject> {
  try {
    return await applyAndTakeOver(pass, body);
  } catch (error) {
    const refusal = findRefusal(error);
    if (!refusal?.hasDuplicateKeys && !refusal?.clashes.length) throw error;
    const live = await pass.api.get(toObjectRef(body), pass.options.signal);
    if (!live || live.metadata?.resourceVersion !== body.metadata?.resourceVersion) {
      throw new MoonsieveError('Conflict', 'it has been changed, replaced or deleted');
    }
    const stored = await patchMerged(pass, live, mergeManifest(live, body, readOwnership(pass, live)));
    if (refusal.hasDuplicateKeys || pass.options.dryRun) return stored;
    // The content is now right. This apply makes the set the owner of the fields that already had its values.
    return applyAndTakeOver(pass, { ...body, metadata: { ...body.metadata, ...toPreconditions(stored) } });
  }
}

/** Sends a manifest as a JSON merge patch, which removes nothing but what cannot stand beside it. */
export async function patchWithManifest(pass: Pass, live: KubeObject, patch: JsonObject): Promise<KubeObject> {
  try {
    return await pass.api.patch(toObjectRef(live), 'merge', patch, pass.options);
  } catch (error) {
    if (!findRefusal(error)?.clashes.length) throw error;
    return patchMerged(pass, live, mergeManifest(live, patch, {}));
  }
}
