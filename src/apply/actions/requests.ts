import type { ClusterApi } from '../../kube/clusters.ts';
import type { ActionRow, Operation } from '../../model/action.ts';
import { hasReason, MoonsieveError } from '../../model/errors.ts';
import { holdsRoundedNumber, isJsonObject, ROUNDED } from '../../model/json.ts';
import { mergePatchOf } from '../../model/merge-patch.ts';
import { describeObject, type KubeObject, type ObjectRef } from '../../model/object.ts';
import type { Script } from '../../model/origin.ts';
import { parsePatch } from '../plan.ts';

/** What the requests of one run share. */
export interface Acting {
  api: ClusterApi;
  operation: Operation;
  options: { fieldManager: string; dryRun: boolean; signal: AbortSignal };
  transform: (script: Script, object: KubeObject) => Promise<{ object: KubeObject; message?: string }>;
}

export interface Ending {
  outcome: 'Succeeded' | 'Skipped';
  message?: string;
  /** As the server has it, not masked. */
  object?: KubeObject;
}

const GONE: Ending = { outcome: 'Skipped', message: 'it was deleted or replaced after it was selected' };

export function refOfRow({ apiVersion, kind, namespace, name }: ActionRow): ObjectRef {
  return { apiVersion, kind, namespace, name };
}

/** Only what the script changed is sent, so the rest of the object cannot suffer from its trip through JSON and Lua. */
async function transformMatch({ api, options, transform }: Acting, script: Script, row: ActionRow): Promise<Ending> {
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
  const patch = mergePatchOf(live, object);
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
      return api.replace({ ...template, metadata: { ...metadata, ...pins } } as KubeObject, options);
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

/** Sends at most one write. If it throws anything but OutcomeUnknown, nothing was written. */
export async function writeRow(acting: Acting, row: ActionRow): Promise<Ending> {
  const { api, operation, options } = acting;
  if (operation.verb === 'TransformMatches') return transformMatch(acting, operation.transform, row);
  if (operation.verb !== 'DeleteMatches') return { outcome: 'Succeeded', object: await writeNamed(acting, row) };
  const { propagationPolicy: propagation = null, gracePeriodSeconds } = operation.deletion ?? {};
  try {
    await api.delete(refOfRow(row), { ...options, uid: row.uid, propagation, gracePeriodSeconds });
    return { outcome: 'Succeeded' };
  } catch (error) {
    if (hasReason(error, 'NotFound')) return GONE;
    if (!hasReason(error, 'Conflict')) throw error;
    // A Namespace that is being deleted also answers with a conflict.
    return { outcome: 'Skipped', message: 'it was replaced after it was selected, or is already being deleted' };
  }
}
