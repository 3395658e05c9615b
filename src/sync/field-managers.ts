import { isDeepStrictEqual } from 'node:util';
import { FIELD_MANAGER } from '../kube/objects.ts';
import { isJsonObject, type JsonObject } from '../model/json.ts';
import { type KubeObject, toObjectRef } from '../model/object.ts';
import { getListField, getStringField } from '../readiness/conditions.ts';
import { LAST_APPLIED } from '../secrets/find-secrets.ts';
import { type SyncContext } from './context.ts';
import { toPreconditions } from './preconditions.ts';

// Server-side apply removes a field that has left the manifest only if no other manager owns it. An object that was
// applied client-side before, by kubectl or by Hive, still names that manager for every field.

const CLIENT_SIDE_MANAGER = /^(?:kubectl-client-side-apply$|hive\d*(?:-|$))/;

/** The field manager of a manifest that the server would not apply, and that the set has merged by itself. */
export const MERGING_MANAGER = 'moonsieve-merge';

/** A `fieldsV1` tree from managedFields. An empty mapping, or the key `.`, says that the field itself is owned. */
export interface FieldSet {
  [field: string]: FieldSet;
}

/** The fields of an object that a set has written, and those of every other manager. */
export interface Ownership {
  ours: FieldSet;
  theirs: FieldSet;
}

const readFields = ({ fieldsV1 }: JsonObject): FieldSet => (isJsonObject(fieldsV1) ? (fieldsV1 as FieldSet) : {});

export const isLeaf = (fields: FieldSet): boolean => Object.keys(fields).length === 0;

function isClientSideApply(entry: JsonObject): boolean {
  const ownsLastApplied = readFields(entry)['f:metadata']?.['f:annotations']?.[`f:${LAST_APPLIED}`] !== undefined;
  const isApplier = ownsLastApplied || CLIENT_SIDE_MANAGER.test(getStringField(entry, 'manager'));
  return isApplier && entry.operation === 'Update' && !entry.subresource;
}

const isOurApply = ({ manager, operation }: JsonObject): boolean => manager === FIELD_MANAGER && operation === 'Apply';

/** Whether all of a manager's fields count as the set's, so that those which the manifest lacks are removed. */
function isInherited({ set }: SyncContext, entry: JsonObject): boolean {
  return entry.manager === MERGING_MANAGER || (set.adoption === 'AdoptIfNoInventory' && isClientSideApply(entry));
}

function uniteFields(ours: FieldSet, theirs: FieldSet): FieldSet {
  const united = { ...ours };
  for (const [field, inner] of Object.entries(theirs)) {
    const own = ours[field];
    const ownsFieldItself = own && isLeaf(own) !== isLeaf(inner);
    united[field] = own ? { ...(ownsFieldItself && { '.': {} }), ...uniteFields(own, inner) } : inner;
  }
  return united;
}

function subtractFields(theirs: FieldSet, ours: FieldSet): FieldSet {
  const left = Object.entries(theirs).flatMap(([field, inner]): [string, FieldSet][] => {
    const own = ours[field];
    if (!own || (isLeaf(inner) && !isLeaf(own))) return [[field, inner]];
    const rest = subtractFields(inner, own);
    // The server writes a field that is owned without any of its children as an empty mapping.
    return isLeaf(rest) ? [] : [[field, isDeepStrictEqual(rest, { '.': {} }) ? {} : rest]];
  });
  return Object.fromEntries(left);
}

/** Reads from managedFields which fields of a live object the set owns, and which other managers own. */
export function readOwnership(context: SyncContext, live: KubeObject): Ownership {
  const entries = getListField(live, 'metadata.managedFields');
  const ours = entries.filter(
    (it) => (isOurApply(it) || isInherited(context, it)) && it.apiVersion === live.apiVersion,
  );
  const theirs = entries.filter((entry) => !ours.includes(entry));
  return { ours: ours.map(readFields).reduce(uniteFields, {}), theirs: theirs.map(readFields).reduce(uniteFields, {}) };
}

/**
 * Returns the object's managedFields after taking over from client-side managers, or nothing if there is no change.
 * Every field of an inherited manager becomes ours. The others only give up the fields that we apply too.
 */
function takeOverFields(
  context: SyncContext,
  stored: KubeObject,
): { entries: JsonObject[]; inherits: boolean } | undefined {
  const entries = getListField(stored, 'metadata.managedFields');
  const ours = entries.find(isOurApply);
  if (!ours) return undefined;
  // Field sets of different API versions cannot be compared.
  const comparable = entries.filter(({ apiVersion }) => apiVersion === ours.apiVersion);
  const inherited = comparable.filter((entry) => isInherited(context, entry));
  const changed = entries.flatMap((entry): JsonObject[] => {
    if (entry === ours) return [{ ...ours, fieldsV1: inherited.map(readFields).reduce(uniteFields, readFields(ours)) }];
    if (inherited.includes(entry)) return [];
    if (!comparable.includes(entry) || !isClientSideApply(entry)) return [entry];
    const fieldsV1 = subtractFields(readFields(entry), readFields(ours));
    return isLeaf(fieldsV1) ? [] : [{ ...entry, fieldsV1 }];
  });
  return isDeepStrictEqual(changed, entries) ? undefined : { entries: changed, inherits: inherited.length > 0 };
}

/**
 * Applies an object so that fields which later leave the set are removed. A set that takes objects over for good also
 * removes what only the earlier manifest had, as `kubectl apply --server-side` does. Any other set leaves those fields.
 */
export async function applyAndTakeOver(context: SyncContext, body: KubeObject): Promise<KubeObject> {
  const { api, options } = context;
  const applied = await api.apply(body, options);
  const takeover = options.dryRun ? undefined : takeOverFields(context, applied);
  if (!takeover) return applied;
  const metadata = { ...toPreconditions(applied), managedFields: takeover.entries };
  const patched = await api.patch(toObjectRef(body), 'merge', { metadata }, options);
  if (!takeover.inherits) return patched;
  return api.apply({ ...body, metadata: { ...body.metadata, ...toPreconditions(patched) } }, options);
}
