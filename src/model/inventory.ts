import { z } from 'zod';
import { formatApiVersion, type ObjectRef, objectKey } from './object.ts';
import { groupVersionKindFields } from './object-schemas.ts';

const actuationSchema = z.enum(['Pending', 'Succeeded', 'Skipped', 'Failed']);

const rowSchema = z.object({
  group: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  strategy: z.enum(['Apply', 'Delete']),
  actuation: actuationSchema,
  reconcile: z.enum(['Pending', 'Succeeded', 'Skipped', 'Failed', 'Timeout']),
  /** Absent until a write is known to have succeeded. */
  uid: z.string().optional(),
  generation: z.number().optional(),
  /** The version last applied, and the kind's plural. Neither is part of the row's identity. */
  version: z.string(),
  resource: z.string(),
  /** As the set last wrote it. While the object has this version, it needs no read before the next write. */
  resourceVersion: z.string().optional(),
  /** It existed before the set came, so the set never deletes it. */
  adopted: z.literal(true).optional(),
  /** No write of it can have succeeded, so it can be forgotten without the right to read it. */
  unwritten: z.literal(true).optional(),
  /** Why it was skipped, has failed or is waited for. */
  message: z.string().optional(),
});

/** All that a set remembers about one cluster. It holds none of its objects' content. */
export const inventorySchema = z.object({
  objects: z.array(rowSchema),
  /** The patches of this hash that have succeeded: the first `count`, since they run in order. */
  patched: z.object({ hash: z.string(), count: z.number() }).optional(),
  /** Present while a sync of this hash waits. `since` is in epoch milliseconds. */
  waiting: z.object({ hash: z.string(), since: z.number(), patched: z.boolean() }).optional(),
});

export type Inventory = z.output<typeof inventorySchema>;
export type InventoryRow = z.output<typeof rowSchema>;
export type Actuation = z.output<typeof actuationSchema>;

/** What it takes to find a tracked object again. Whether it may be deleted is decided from the object itself. */
export const trackedSchema = rowSchema
  .pick({ namespace: true, name: true, resource: true, uid: true })
  .extend(groupVersionKindFields);

export type TrackedObject = z.output<typeof trackedSchema>;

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

/** Equal to the `objectKey` of the row's object, in any API version. */
export function rowKey(row: TrackedObject): string {
  return objectKey(rowToObjectRef(row));
}
