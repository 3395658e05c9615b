import type { ClusterApi } from '../kube/clusters.ts';
import { type ActionOperation, type ActionRow, actsOnMatches, type DeleteOptions } from '../model/action.ts';
import { typeEmptyTables } from '../model/empty-tables.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import type { FieldValidation } from '../model/field-validation.ts';
import { holdsRoundedNumber, isJsonObject, ROUNDED } from '../model/json.ts';
import { createMergePatch } from '../model/merge-patch.ts';
import { describeObject, type KubeObject, type ObjectRef } from '../model/object.ts';
import type { Script } from '../model/origin.ts';
import type { SelectedObject } from '../model/result.ts';
import { parsePatch } from '../sync/plan.ts';

/** What the requests of one run share. */
export interface Acting {
  api: ClusterApi;
  operation: ActionOperation;
  options: { fieldManager: string; fieldValidation?: FieldValidation; dryRun: boolean; signal: AbortSignal };
  /** An earlier run selected the objects, so each is judged again before it is written to. */
  resumed: boolean;
  /** Returns the object as it is now if it still matches. `refused` is a resourceVersion that is known to be old. */
  judgeAgain: (row: ActionRow, refused?: string) => Promise<SelectedObject | undefined>;
  transform: (script: Script, object: KubeObject) => Promise<{ object: KubeObject; message?: string }>;
}

export interface Ending {
  outcome: 'Succeeded' | 'Skipped';
  message?: string;
  /** As the server has it, not masked. */
  object?: KubeObject;
}

const GONE: Ending = { outcome: 'Skipped', message: 'it was deleted or replaced after it was selected' };

const NO_MATCH: Ending = { outcome: 'Skipped', message: 'it has stopped matching, or was deleted or replaced' };

/** How often an object that keeps changing is judged before its delete is given up. */
const MAX_JUDGEMENTS = 5;

export function refOfRow({ apiVersion, kind, namespace, name }: ActionRow): ObjectRef {
  return { apiVersion, kind, namespace, name };
}

/** Makes a list or a mapping of each empty table. The cluster's schema is read only if `live` does not tell which. */
async function typeNewTables({ api, options }: Acting, live: KubeObject, object: KubeObject): Promise<KubeObject> {
  let needsSchema = false;
  typeEmptyTables(object, live, () => {
    needsSchema = true;
    return undefined;
  });
  if (!needsSchema) return object;
  return typeEmptyTables(object, live, await api.readFieldTypes(live, options.signal)) as KubeObject;
}

/** Only what the script changed is sent, so the rest of the object cannot suffer from its trip through JSON and Lua. */
async function transformMatch(acting: Acting, script: Script, row: ActionRow): Promise<Ending> {
  const { api, options, transform } = acting;
  const { uid, resourceVersion } = row;
  const live = await api.get(refOfRow(row), options.signal);
  if (!live || live.metadata?.uid !== uid) return GONE;
  if (live.metadata?.resourceVersion !== resourceVersion) {
    throw new MoonsieveError(
      'Conflict',
      `${describeObject(row)} was changed after it was selected, and was left as it is`,
    );
  }
  const { object, message } = await transform(script, live);
  const patch = createMergePatch(live, await typeNewTables(acting, live, object));
  if (Object.keys(patch).length === 0) return { outcome: 'Skipped', message: message ?? 'transform changed nothing' };
  if (holdsRoundedNumber(patch)) {
    const why = `the change, or a list that it touches, ${ROUNDED}`;
    throw new MoonsieveError('Rejected', `${describeObject(row)} was left as it is: ${why}`);
  }
  const metadata = { ...(isJsonObject(patch.metadata) && patch.metadata), uid, resourceVersion };
  await api.patch(refOfRow(row), 'merge', { ...patch, metadata }, options);
  return { outcome: 'Succeeded', message };
}

async function writeNamed({ api, operation, options }: Acting, row: ActionRow): Promise<KubeObject | undefined> {
  const { namespace, uid, resourceVersion } = row;
  switch (operation.verb) {
    case 'Create':
    case 'Update': {
      const { template, verb } = operation;
      const metadata = { ...template.metadata, namespace };
      if (verb === 'Create') return api.create({ ...template, metadata } as KubeObject, options);
      const pins = { uid: metadata.uid || uid, resourceVersion: metadata.resourceVersion || resourceVersion };
      // Controllers set these two. Erasing them would skip a clean-up, or detach the object from its owner.
      const { finalizers, ownerReferences } = (await api.get(refOfRow(row), options.signal))?.metadata ?? {};
      const replacement = { ...template, metadata: { finalizers, ownerReferences, ...metadata, ...pins } };
      return api.replace(replacement as KubeObject, options);
    }
    case 'Patch': {
      const body = parsePatch(operation);
      if (typeof body === 'string') throw new MoonsieveError('Invalid', `spec.kube.patch: ${body}`);
      return api.patch(refOfRow(row), operation.patchType, body, options);
    }
    case 'Delete': {
      const { propagationPolicy: propagation = 'Foreground', gracePeriodSeconds } = operation.deletion ?? {};
      await api.delete(refOfRow(row), { ...options, uid, propagation, gracePeriodSeconds });
      return undefined;
    }
    default:
      throw new MoonsieveError('Internal', `${operation.verb} names no object`);
  }
}

/** Deletes the very version that was judged. An object that has changed since then is judged again. */
async function deleteMatch(
  acting: Acting,
  deletion: DeleteOptions,
  row: ActionRow,
  judged: string | undefined,
): Promise<Ending> {
  const { api, options, judgeAgain } = acting;
  const { propagationPolicy: propagation, gracePeriodSeconds } = deletion;
  let resourceVersion = judged;
  for (let judgements = 1; ; judgements++) {
    try {
      await api.delete(refOfRow(row), { ...options, uid: row.uid, resourceVersion, propagation, gracePeriodSeconds });
      return { outcome: 'Succeeded' };
    } catch (error) {
      if (hasReason(error, 'NotFound')) return GONE;
      if (!hasReason(error, 'Conflict') || judgements === MAX_JUDGEMENTS) throw error;
    }
    const current = await judgeAgain(row, resourceVersion);
    if (!current) return NO_MATCH;
    // A Namespace that is being deleted answers every further delete with a conflict.
    if (current.terminating && current.resourceVersion === resourceVersion) {
      return { outcome: 'Skipped', message: 'it is already being deleted' };
    }
    resourceVersion = current.resourceVersion;
  }
}

/** At most one write takes effect. If this throws anything but OutcomeUnknown, nothing was written. */
export async function writeRow(acting: Acting, row: ActionRow): Promise<Ending> {
  const { operation, resumed, judgeAgain } = acting;
  if (!actsOnMatches(operation)) return { outcome: 'Succeeded', object: await writeNamed(acting, row) };
  const judged = resumed ? await judgeAgain(row) : row;
  if (!judged) return NO_MATCH;
  if (operation.verb === 'TransformMatches') return transformMatch(acting, operation.transform, row);
  return deleteMatch(acting, operation.deletion ?? {}, row, judged.resourceVersion);
}
