import { z } from 'zod';
import { groupVersionKindFields } from './field-schemas.ts';
import { formatApiVersion, type ObjectRef, objectKey } from './object.ts';

// An inventory lists the objects that a set has applied to a cluster, so that it can prune them later. Its rows follow
// cli-utils' ObjectStatus: `actuation` says whether the write was made, and `reconcile` whether the object became ready
// or went away.

const actuationSchema = z.enum(['Pending', 'Succeeded', 'Skipped', 'Failed']);

const rowSchema = z.object({
  group: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  strategy: z.enum(['Apply', 'Delete']),
  actuation: actuationSchema,
  reconcile: z.enum(['Pending', 'Succeeded', 'Skipped', 'Failed', 'Timeout']),
  /** It is absent until a write is known to have succeeded. */
  uid: z.string().optional(),
  generation: z.number().optional(),
  /** The version last applied, and the kind's plural. Neither is part of the row's identity. */
  version: z.string(),
  resource: z.string(),
  /** The resourceVersion after the set's last write. While the object still has it, the next write needs no read. */
  resourceVersion: z.string().optional(),
  /** The object existed before the set did, so the set never deletes it. */
  adopted: z.literal(true).optional(),
  /** No write to the object can have succeeded, so the row can be dropped without the right to read the object. */
  unwritten: z.literal(true).optional(),
  /** Says why the object was skipped, has failed or is being waited for. */
  message: z.string().optional(),
});

/** All that a set remembers about one cluster. It holds none of its objects' content. */
export const inventorySchema = z.object({
  objects: z.array(rowSchema),
  /** The first `count` patches of the set with this hash have succeeded. Patches run in order. */
  patched: z.object({ hash: z.string(), count: z.number() }).optional(),
  /** It is present while a sync of this hash waits for readiness or a deletion. `since` is in epoch milliseconds. */
  waiting: z.object({ hash: z.string(), since: z.number(), patched: z.boolean() }).optional(),
});

export type Inventory = z.output<typeof inventorySchema>;
export type InventoryRow = z.output<typeof rowSchema>;
export type Actuation = z.output<typeof actuationSchema>;

/**
 * The fields that are needed to find a tracked object again. Whether it may be deleted is decided from the live object.
 */
export const trackedObjectSchema = rowSchema
  .pick({ namespace: true, name: true, resource: true, uid: true })
  .extend(groupVersionKindFields);

export type TrackedObject = z.output<typeof trackedObjectSchema>;

/** cli-utils' ObjectStatus, with string enums. */
export type ObjectStatus = Omit<
  InventoryRow,
  'version' | 'resource' | 'resourceVersion' | 'adopted' | 'unwritten' | 'message'
>;

export function toObjectStatus(row: InventoryRow): ObjectStatus {
  const { version: _v, resource: _r, resourceVersion: _rv, adopted: _a, unwritten: _u, message: _m, ...status } = row;
  return status;
}

export function rowToObjectRef({ group, version, kind, namespace, name }: TrackedObject): ObjectRef {
  return { apiVersion: formatApiVersion(group, version), kind, ...(namespace && { namespace }), name };
}

/** Returns the `objectKey` of the row's object, which is the same in every API version. */
export function rowKey(row: TrackedObject): string {
  return objectKey(rowToObjectRef(row));
}
