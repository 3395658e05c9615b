import { isDeepStrictEqual } from 'node:util';
import { MANAGER } from '../kube/objects.ts';
import { isJsonObject, type JsonObject } from '../model/json.ts';
import { type KubeObject, refOf } from '../model/object.ts';
import { LAST_APPLIED } from '../model/secrets.ts';
import { type Pass, preconditionsOf } from './pass.ts';
import { listAt, textAt } from './verdicts.ts';

// Server-side apply removes a field that has left the manifest only if no other manager owns it. An object that was
// applied client-side before, by kubectl or by Hive, still names that manager for every field.

const CLIENT_SIDE_MANAGER = /^(?:kubectl-client-side-apply$|hive\d*(?:-|$))/;

/** A `fieldsV1` tree. An empty mapping, or the key `.`, says that the field itself is owned. */
interface FieldSet {
  [field: string]: FieldSet;
}

const readFields = ({ fieldsV1 }: JsonObject): FieldSet => (isJsonObject(fieldsV1) ? (fieldsV1 as FieldSet) : {});

const isLeaf = (fields: FieldSet): boolean => Object.keys(fields).length === 0;

function isClientSideApply(entry: JsonObject): boolean {
  const ownsLastApplied = readFields(entry)['f:metadata']?.['f:annotations']?.[`f:${LAST_APPLIED}`] !== undefined;
  const isApplier = ownsLastApplied || CLIENT_SIDE_MANAGER.test(textAt(entry, 'manager'));
  return isApplier && entry.operation === 'Update' && !entry.subresource;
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

/**
 * Returns the object's managedFields after taking over from client-side managers, or nothing if there is no change.
 * With `all`, every field of theirs becomes ours. Otherwise they only give up the fields that we apply too.
 */
function takeOverFields(stored: KubeObject, all: boolean): JsonObject[] | undefined {
  const entries = listAt(stored, 'metadata.managedFields');
  const ours = entries.find(({ manager, operation }) => manager === MANAGER && operation === 'Apply');
  // Field sets of different API versions cannot be compared.
  const theirs = entries.filter((entry) => isClientSideApply(entry) && entry.apiVersion === ours?.apiVersion);
  if (!ours || theirs.length === 0) return undefined;
  const changed = entries.flatMap((entry): JsonObject[] => {
    if (all && entry === ours)
      return [{ ...ours, fieldsV1: theirs.map(readFields).reduce(uniteFields, readFields(ours)) }];
    if (!theirs.includes(entry)) return [entry];
    const fieldsV1 = all ? {} : subtractFields(readFields(entry), readFields(ours));
    return isLeaf(fieldsV1) ? [] : [{ ...entry, fieldsV1 }];
  });
  return isDeepStrictEqual(changed, entries) ? undefined : changed;
}

/**
 * Applies an object so that fields which later leave the set are removed. A set that takes objects over for good also
 * removes what only the earlier manifest had, as `kubectl apply --server-side` does. Any other set leaves those fields.
 */
export async function applyAndTakeOver({ api, set, options }: Pass, body: KubeObject): Promise<KubeObject> {
  const applied = await api.apply(body, options);
  const all = set.adoption === 'AdoptIfNoInventory';
  const managedFields = options.dryRun ? undefined : takeOverFields(applied, all);
  if (!managedFields) return applied;
  const metadata = { ...preconditionsOf(applied), managedFields };
  const patched = await api.patch(refOf(body), 'merge', { metadata }, options);
  return all ? api.apply({ ...body, metadata: { ...body.metadata, ...preconditionsOf(patched) } }, options) : patched;
}
