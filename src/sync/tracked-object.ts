import { CRD } from '../model/crds.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { rowToObjectRef } from '../model/inventory.ts';
import type { KubeObject } from '../model/object.ts';
import type { SyncContext } from './context.ts';
import type { TrackedRow } from './inventory-tracker.ts';

// This file finds the live object of an inventory row, also when its API version or its whole kind is no longer served.

function catchUnserved(error: unknown): false {
  if (hasReason(error, 'KindNotServed')) return false;
  throw error;
}

/**
 * A CRD that serves no version keeps its objects. Discovery and the objects' own URLs answer for it just as they do for
 * a deleted CRD, so only reading the CRD tells the two apart.
 */
async function hasCrd({ api, options: { signal } }: SyncContext, { resource, group }: TrackedRow): Promise<boolean> {
  // The group of a CRD must contain a dot.
  if (!group.includes('.')) return false;
  const name = `${resource}.${group}`;
  try {
    return (await api.get({ ...CRD, name }, signal)) !== undefined;
  } catch (error) {
    if (!hasReason(error, 'Forbidden')) throw error;
    const advice = 'grant get on customresourcedefinitions.apiextensions.k8s.io with RBAC';
    const message = `its kind is no longer served, and only the CRD ${name} can show that it is gone: ${advice}`;
    throw new MoonsieveError('Forbidden', `${message} (${error.message})`);
  }
}

/** Reads the object of a row, in whichever API version is served. Returns undefined only if it is certainly gone. */
export async function readTrackedObject(context: SyncContext, row: TrackedRow): Promise<KubeObject | undefined> {
  const { api, options } = context;
  const live = await api.get(rowToObjectRef(row), options.signal).catch(catchUnserved);
  if (live !== false) return live;
  const resource = await api.resolve({ group: row.group, kind: row.kind }, options.signal).catch(catchUnserved);
  if (resource) return api.get({ ...rowToObjectRef(row), apiVersion: resource.apiVersion }, options.signal);
  if (!(await hasCrd(context, row))) return undefined;
  throw new MoonsieveError(
    'KindNotServed',
    'its CRD serves no version, so it cannot be read: serve one, or delete the CRD',
  );
}
