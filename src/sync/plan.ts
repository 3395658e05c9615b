import { z } from 'zod';
import { findAddressFault } from '../kube/object-request.ts';
import { findDefinedKinds, formatGroupKind } from '../model/crds.ts';
import { hasRoundedNumber, isJsonObject, ROUNDED_NUMBER_MESSAGE } from '../model/json.ts';
import { type KubeObject, type ObjectRef, objectKey, splitApiVersion, toObjectRef } from '../model/object.ts';
import { formatPath } from '../model/origin.ts';
import { parseYaml } from '../yaml/parse.ts';
import { ignoresMutation } from './annotations.ts';
import type { DesiredPatch, DesiredSet, SyncStep } from './api.ts';
import { type ObjectNode, planApplyOrder } from './order.ts';
import { mergeManifest } from './three-way-merge.ts';

// This file checks a set's objects and patches, and puts them in order, before anything is written. It makes no
// requests.

const strings = z.record(z.string(), z.string()).nullish();
const objectSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string().nullish(), labels: strings, annotations: strings }),
});
const secretSchema = objectSchema.extend({ data: strings, stringData: strings });

/** How a cluster serves a kind. */
export interface ServedKind {
  plural: string;
  namespaced: boolean;
}

export interface PlannedPatch {
  index: number;
  ref: ObjectRef;
  type: DesiredPatch['patchType'];
  body: object;
}

export interface SyncPlan {
  stages: ObjectNode[][];
  patches: PlannedPatch[];
  /** Returns the plural resource name of an object's kind. */
  getPlural(ref: ObjectRef): string;
  /** A failed step for each invalid object or patch. Nothing may be written unless this is empty. */
  faults: SyncStep[];
}

/** Describes what is malformed in an object. It names the field and never its value, which may be a Secret's. */
function findShapeFault(object: KubeObject): string | undefined {
  const issue = (formatGroupKind(object) === 'Secret' ? secretSchema : objectSchema).safeParse(object).error?.issues[0];
  const expected = issue?.code === 'invalid_type' && issue.expected === 'string' ? 'a string' : 'a mapping';
  return issue && `${formatPath(issue.path)} must be ${expected}`;
}

/**
 * Returns the manifest without the fields that the server assigns. A Secret's `stringData` becomes `data`, because the
 * server would otherwise keep a key that is later dropped from the manifest.
 */
function normalizeManifest(object: KubeObject, { namespace }: ObjectRef): KubeObject {
  const {
    uid: _uid,
    resourceVersion: _version,
    managedFields: _fields,
    namespace: _given,
    ...rest
  } = object.metadata ?? {};
  const metadata = { ...rest, ...(namespace && { namespace }) };
  if (formatGroupKind(object) !== 'Secret') return { ...object, metadata };
  const { stringData, data, ...secret } = object;
  const encoded = Object.entries(strings.parse(stringData) ?? {}).map(([key, text]) => [
    key,
    Buffer.from(text).toString('base64'),
  ]);
  return { ...secret, metadata, data: { ...strings.parse(data), ...Object.fromEntries(encoded) } };
}

/** Returns what would be left of two manifests of one object if they were written in turn, as Hive writes them. */
function combineCopies(first: KubeObject, second: KubeObject, behavior?: DesiredSet['behavior']): KubeObject {
  if (behavior === 'CreateOnly' || ignoresMutation(second)) return first;
  const merges = behavior === 'CreateOrUpdate' && first.apiVersion === second.apiVersion;
  return merges ? (mergeManifest(first, second, {}).object as KubeObject) : second;
}

/** Returns the parsed body of a patch, or a string that says what is wrong with it. */
export function parsePatch({ patch, patchType }: Pick<DesiredPatch, 'patch' | 'patchType'>): object | string {
  const fault = `a ${patchType} patch must be ${patchType === 'json' ? 'a list of operations' : 'a mapping'}, in JSON or YAML`;
  try {
    const [document, ...more] = parseYaml({ file: 'patch', text: patch });
    const body = more.length === 0 && document?.value;
    if (hasRoundedNumber(body)) return `the patch ${ROUNDED_NUMBER_MESSAGE}`;
    if (patchType === 'json') return Array.isArray(body) && body.every(isJsonObject) ? body : fault;
    return isJsonObject(body) ? body : fault;
  } catch {
    return fault;
  }
}

/** Checks a set and puts it in order. `findServed` is asked only about kinds that no CRD of the set defines. */
export function buildPlan(
  set: Pick<DesiredSet, 'objects' | 'patches' | 'confined'> & Partial<Pick<DesiredSet, 'behavior'>>,
  findServed: (ref: ObjectRef) => ServedKind | undefined,
): SyncPlan {
  const defined = findDefinedKinds(set.objects);
  const faults: SyncStep[] = [];

  function findKind(ref: ObjectRef): ServedKind | undefined {
    const own = defined.get(formatGroupKind(ref));
    if (!own) return findServed(ref);
    return own.versions.includes(splitApiVersion(ref.apiVersion).version) ? own : undefined;
  }

  /** The API server ignores a namespace on a cluster-scoped object, so it is no part of the object's identity. */
  function fitScope(ref: ObjectRef): ObjectRef {
    const { namespace: _ignored, ...clusterScoped } = ref;
    return findKind(ref)?.namespaced === false && !set.confined ? clusterScoped : ref;
  }

  /**
   * Records a fault if the object or patch has one, or if its kind or address is wrong. Returns whether it is valid.
   */
  function check(ref: ObjectRef, fault: string | undefined, patch?: number): boolean {
    const kind = findKind(ref);
    const unknown = `${ref.kind} is not served in ${ref.apiVersion}: check the kind, or add its CRD to the set`;
    const message = kind ? (fault ?? findAddressFault(ref, kind.namespaced)) : unknown;
    if (message === undefined) return true;
    const step = patch === undefined ? { action: 'Apply' as const } : { action: 'Patch' as const, patch };
    faults.push({ ...ref, ...step, outcome: 'Failed', reason: kind ? 'Invalid' : 'KindNotServed', message });
    return false;
  }

  const objects = new Map<string, KubeObject>();
  for (const object of set.objects) {
    const ref = fitScope(toObjectRef(object));
    if (!check(ref, findShapeFault(object))) continue;
    const [earlier, copy] = [objects.get(objectKey(ref)), normalizeManifest(object, ref)];
    objects.set(objectKey(ref), earlier ? combineCopies(earlier, copy, set.behavior) : copy);
  }
  const order = planApplyOrder([...objects.values()]);
  // Dependency faults are left out after any other, since an object that depends on an invalid one would only repeat
  // its fault.
  if (faults.length === 0) for (const { ref, message } of order.faults) check(ref, message);

  const patches = set.patches.map((patch, index): PlannedPatch => {
    const { apiVersion, kind, namespace, name, patchType: type } = patch;
    const [ref, body] = [fitScope({ apiVersion, kind, ...(namespace && { namespace }), name }), parsePatch(patch)];
    check(ref, typeof body === 'string' ? body : undefined, index);
    return { index, ref, type, body: typeof body === 'string' ? {} : body };
  });
  return { stages: order.stages, patches, getPlural: (ref) => findKind(ref)?.plural ?? '', faults };
}
