import { z } from 'zod';
import { parseYaml } from '../files/yaml.ts';
import { findAddressFault } from '../kube/object-request.ts';
import { findDefinedKinds, formatGroupKind } from '../model/crds.ts';
import { holdsRoundedNumber, isJsonObject, ROUNDED } from '../model/json.ts';
import { type KubeObject, type ObjectRef, objectKey, splitApiVersion, toObjectRef } from '../model/object.ts';
import { formatPath } from '../model/origin.ts';
import { ignoresMutation } from './annotations.ts';
import { type Node, planApplyOrder } from './order.ts';
import type { DesiredSet, Patch, Step } from './set.ts';
import { mergeManifest } from './three-way-merge.ts';

const strings = z.record(z.string(), z.string()).nullish();
const objectSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string().nullish(), labels: strings, annotations: strings }),
});
const secretSchema = objectSchema.extend({ data: strings, stringData: strings });

export interface Served {
  plural: string;
  namespaced: boolean;
}

export interface PlannedPatch {
  index: number;
  ref: ObjectRef;
  type: Patch['patchType'];
  body: object;
}

export interface Plan {
  stages: Node[][];
  patches: PlannedPatch[];
  /** The plural of an object's kind. */
  pluralOf(ref: ObjectRef): string;
  /** Unless this is empty, nothing may be written. */
  faults: Step[];
}

/** Names the field and never its value, which may be a Secret's. */
function shapeFault(object: KubeObject): string | undefined {
  const issue = (formatGroupKind(object) === 'Secret' ? secretSchema : objectSchema).safeParse(object).error?.issues[0];
  const expected = issue?.code === 'invalid_type' && issue.expected === 'string' ? 'a string' : 'a mapping';
  return issue && `${formatPath(issue.path)} must be ${expected}`;
}

/** Without what the server assigns. `stringData` becomes `data`, or the server would keep a key that is later dropped. */
function normalized(object: KubeObject, { namespace }: ObjectRef): KubeObject {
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

/** The body of a patch, or else what is wrong with it. */
export function parsePatch({ patch, patchType }: Pick<Patch, 'patch' | 'patchType'>): object | string {
  const fault = `a ${patchType} patch must be ${patchType === 'json' ? 'a list of operations' : 'a mapping'}, in JSON or YAML`;
  try {
    const [document, ...more] = parseYaml({ file: 'patch', text: patch });
    const body = more.length === 0 && document?.value;
    if (holdsRoundedNumber(body)) return `the patch ${ROUNDED}`;
    if (patchType === 'json') return Array.isArray(body) && body.every(isJsonObject) ? body : fault;
    return isJsonObject(body) ? body : fault;
  } catch {
    return fault;
  }
}

/** Checks a set and puts it in order. `served` is asked only about kinds that no CRD of the set defines. */
export function planOf(
  set: Pick<DesiredSet, 'objects' | 'patches' | 'confined'> & Partial<Pick<DesiredSet, 'behavior'>>,
  served: (ref: ObjectRef) => Served | undefined,
): Plan {
  const defined = findDefinedKinds(set.objects);
  const faults: Step[] = [];

  function kindOf(ref: ObjectRef): Served | undefined {
    const own = defined.get(formatGroupKind(ref));
    if (!own) return served(ref);
    return own.versions.includes(splitApiVersion(ref.apiVersion).version) ? own : undefined;
  }

  /** The API server ignores a namespace on a cluster-scoped object, so it is no part of the object's identity. */
  function fitScope(ref: ObjectRef): ObjectRef {
    const { namespace: _ignored, ...clusterScoped } = ref;
    return kindOf(ref)?.namespaced === false && !set.confined ? clusterScoped : ref;
  }

  /** Whether it is sound. */
  function check(ref: ObjectRef, fault: string | undefined, patch?: number): boolean {
    const kind = kindOf(ref);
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
    if (!check(ref, shapeFault(object))) continue;
    const [earlier, copy] = [objects.get(objectKey(ref)), normalized(object, ref)];
    objects.set(objectKey(ref), earlier ? combineCopies(earlier, copy, set.behavior) : copy);
  }
  const order = planApplyOrder([...objects.values()]);
  // What depends on a faulty object would only repeat its fault.
  if (faults.length === 0) for (const { ref, message } of order.faults) check(ref, message);

  const patches = set.patches.map((patch, index): PlannedPatch => {
    const { apiVersion, kind, namespace, name, patchType: type } = patch;
    const [ref, body] = [fitScope({ apiVersion, kind, ...(namespace && { namespace }), name }), parsePatch(patch)];
    check(ref, typeof body === 'string' ? body : undefined, index);
    return { index, ref, type, body: typeof body === 'string' ? {} : body };
  });
  return { stages: order.stages, patches, pluralOf: (ref) => kindOf(ref)?.plural ?? '', faults };
}
