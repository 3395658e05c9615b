import type { ClusterApi } from '../kube/clusters.ts';
import { type ActionOperation, type ActionRow, actsOnMatches, type DeleteOptions } from '../model/action.ts';
import { resolveEmptyTables } from '../model/empty-tables.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { createExceptionRefusal } from '../model/exception-refusal.ts';
import type { FieldValidation } from '../model/field-validation.ts';
import { hasRoundedNumber, isJsonObject, ROUNDED_NUMBER_MESSAGE } from '../model/json.ts';
import { createMergePatch } from '../model/merge-patch.ts';
import { describeObject, type KubeObject, type ObjectRef } from '../model/object.ts';
import type { Script } from '../model/origin.ts';
import type { ActionPlan } from '../model/plan.ts';
import type { SelectedObject } from '../model/result.ts';
import { parsePatch } from '../sync/plan.ts';
import { addUidPrecondition, requirePlanned } from './keep-to-plan.ts';

// This file sends the request that an Action makes for one object: a create, replace, patch or delete.

/** What the requests of one run share. */
export interface ActionContext {
  api: ClusterApi;
  operation: ActionOperation;
  /** The Action was submitted with this plan. */
  plan?: ActionPlan;
  options: { fieldManager: string; fieldValidation?: FieldValidation; dryRun: boolean; signal: AbortSignal };
  /** Returns the fleet's time, in milliseconds since 1970. */
  now: () => number;
  /** An earlier run selected the objects, so the selection is run again for each before it is written to. */
  resumed: boolean;
  /** Someone has submitted the Action again, so the writes that the server or a script refused are tried again too. */
  retriesRefusals?: boolean;
  /**
   * Returns the object as it is now if it still matches. `staleVersion` is a resourceVersion that the server has
   * refused as out of date.
   */
  recheckMatch: (row: ActionRow, staleVersion?: string) => Promise<SelectedObject | undefined>;
  /** Returns the name of an Exception that covers the object now. Throws if that cannot be known. */
  findException: (row: ActionRow) => Promise<string | undefined>;
  transform: (script: Script, object: KubeObject) => Promise<{ object: KubeObject; message?: string }>;
}

/** How the write to one object ended, if it did not fail. */
export interface RowOutcome {
  outcome: 'Succeeded' | 'Skipped';
  message?: string;
  /** The object that the server returned. Its Secret values are not masked. */
  object?: KubeObject;
}

const GONE: RowOutcome = { outcome: 'Skipped', message: 'it was deleted or replaced after it was selected' };

const NO_MATCH: RowOutcome = { outcome: 'Skipped', message: 'it has stopped matching, or was deleted or replaced' };

/** How many times the delete of an object that keeps changing is tried before it fails with Conflict. */
const MAX_DELETE_ATTEMPTS = 5;

export function toRowRef({ apiVersion, kind, namespace, name }: ActionRow): ObjectRef {
  return { apiVersion, kind, namespace, name };
}

export function isWrittenBy(fieldManager: string, { metadata }: KubeObject): boolean {
  const entries = metadata?.managedFields;
  return Array.isArray(entries) && entries.some((entry) => isJsonObject(entry) && entry.manager === fieldManager);
}

/** Makes a list or a mapping of each empty table. The cluster's schema is read only if `live` does not tell which. */
async function typeNewTables(
  { api, options }: ActionContext,
  live: KubeObject,
  object: KubeObject,
): Promise<KubeObject> {
  let needsSchema = false;
  resolveEmptyTables(object, live, () => {
    needsSchema = true;
    return undefined;
  });
  if (!needsSchema) return object;
  return resolveEmptyTables(object, live, await api.readFieldTypes(live, options.signal)) as KubeObject;
}

/**
 * Runs the transform on a matched object and patches it. Only what the script changed is sent, so the rest of the
 * object cannot be damaged by its conversion to Lua and back.
 */
async function transformMatch(action: ActionContext, script: Script, row: ActionRow): Promise<RowOutcome> {
  const { api, options, transform } = action;
  const { uid, resourceVersion } = row;
  const live = await api.get(toRowRef(row), options.signal);
  if (!live || live.metadata?.uid !== uid) return GONE;
  // A scheduled run has the same field manager if it is begun again, as it is when Redis has lost the record of it.
  if (isWrittenBy(options.fieldManager, live))
    return { outcome: 'Succeeded', message: 'it already shows the write of this run' };
  if (live.metadata?.resourceVersion !== resourceVersion) {
    throw new MoonsieveError(
      'Conflict',
      `${describeObject(row)} was changed after it was selected, and was left as it is`,
    );
  }
  const { object, message } = await transform(script, live);
  const patch = createMergePatch(live, await typeNewTables(action, live, object));
  if (Object.keys(patch).length === 0) return { outcome: 'Skipped', message: message ?? 'transform changed nothing' };
  if (hasRoundedNumber(patch)) {
    const why = `the change, or a list that it touches, ${ROUNDED_NUMBER_MESSAGE}`;
    throw new MoonsieveError('Rejected', `${describeObject(row)} was left as it is: ${why}`);
  }
  const metadata = { ...(isJsonObject(patch.metadata) && patch.metadata), uid, resourceVersion };
  await api.patch(toRowRef(row), 'merge', { ...patch, metadata }, options);
  return { outcome: 'Succeeded', message };
}

/** Writes to the one object that the Action names, and returns the server's answer. */
async function writeNamed(
  { api, operation, options, plan }: ActionContext,
  row: ActionRow,
): Promise<KubeObject | undefined> {
  if (plan) requirePlanned(plan, row);
  const { namespace, uid, resourceVersion } = row;
  switch (operation.verb) {
    case 'Create':
    case 'Update': {
      const { template, verb } = operation;
      const metadata = { ...template.metadata, namespace };
      if (verb === 'Create') return api.create({ ...template, metadata } as KubeObject, options);
      const preconditions = { uid: metadata.uid || uid, resourceVersion: metadata.resourceVersion || resourceVersion };
      // Controllers set these two. Erasing them would skip a clean-up, or detach the object from its owner.
      const { finalizers, ownerReferences } = (await api.get(toRowRef(row), options.signal))?.metadata ?? {};
      const replacement = { ...template, metadata: { finalizers, ownerReferences, ...metadata, ...preconditions } };
      return api.replace(replacement as KubeObject, options);
    }
    case 'Patch': {
      const body = parsePatch(operation);
      if (typeof body === 'string') throw new MoonsieveError('Invalid', `spec.kube.patch: ${body}`);
      return api.patch(toRowRef(row), operation.patchType, plan ? addUidPrecondition(body, uid ?? '') : body, options);
    }
    case 'Delete': {
      const { propagationPolicy: propagation = 'Foreground', gracePeriodSeconds } = operation.deletion ?? {};
      await api.delete(toRowRef(row), { ...options, uid, propagation, gracePeriodSeconds });
      return undefined;
    }
    default:
      throw new MoonsieveError('Internal', `${operation.verb} names no object`);
  }
}

/**
 * Deletes a matched object, with the resourceVersion that matched as a precondition. If the object has changed since
 * then, it is deleted only if it still matches.
 */
async function deleteMatch(
  action: ActionContext,
  deletion: DeleteOptions,
  row: ActionRow,
  matched: string | undefined,
): Promise<RowOutcome> {
  const { api, options, recheckMatch } = action;
  const { propagationPolicy: propagation, gracePeriodSeconds } = deletion;
  let resourceVersion = matched;
  for (let attempts = 1; ; attempts++) {
    try {
      await api.delete(toRowRef(row), { ...options, uid: row.uid, resourceVersion, propagation, gracePeriodSeconds });
      return { outcome: 'Succeeded' };
    } catch (error) {
      if (hasReason(error, 'NotFound')) return GONE;
      if (!hasReason(error, 'Conflict') || attempts === MAX_DELETE_ATTEMPTS) throw error;
    }
    const current = await recheckMatch(row, resourceVersion);
    if (!current) return NO_MATCH;
    // A Namespace that is being deleted answers every further delete with a conflict.
    if (current.terminating && current.resourceVersion === resourceVersion) {
      return { outcome: 'Skipped', message: 'it is already being deleted' };
    }
    resourceVersion = current.resourceVersion;
  }
}

/**
 * Makes the Action's write for one row. At most one request takes effect. If this throws anything but OutcomeUnknown,
 * nothing was written.
 */
export async function writeRow(action: ActionContext, row: ActionRow): Promise<RowOutcome> {
  const { operation, resumed, recheckMatch } = action;
  const exception = await action.findException(row);
  if (!actsOnMatches(operation)) {
    if (!exception) return { outcome: 'Succeeded', object: await writeNamed(action, row) };
    throw createExceptionRefusal(exception, row);
  }
  if (exception) return { outcome: 'Skipped', message: `the Exception ${exception} covers it` };
  const matched = resumed ? await recheckMatch(row) : row;
  if (!matched) return NO_MATCH;
  if (operation.verb === 'TransformMatches') return transformMatch(action, operation.transform, row);
  return deleteMatch(action, operation.deletion ?? {}, row, matched.resourceVersion);
}
