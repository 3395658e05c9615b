import type { InputRead } from '../../engine/traces.ts';
import { isJsonObject, type Json } from '../../model/json.ts';
import { type ObjectRef, splitApiVersion } from '../../model/object.ts';

// Paths to the fields of Kubernetes objects: how to print one, how to remove one, and which fields an object on a real
// cluster may lack. `check` uses this to find the scripts that crash on a missing field.

/** As a step of a path, this stands for every item of a list. */
export const EVERY_ITEM = -1;

/**
 * Formats a path as Lua spells it, with indexes from 1: `spec.containers[1].image`, `metadata.labels["a/b"]`,
 * `spec.volumes[*]`.
 */
export function formatFieldPath(path: InputRead['path']): string {
  const steps = path.map((step) => {
    if (typeof step === 'number') return `[${step === EVERY_ITEM ? '*' : step + 1}]`;
    return /^[A-Za-z_]\w*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
  });
  return steps.join('').replace(/^\./, '');
}

/** A path to a field, in which every list index is EVERY_ITEM. */
export type FieldPattern = InputRead['path'];

const joinPatterns = (...patterns: string[]): RegExp => new RegExp(patterns.join('|').replaceAll('[*]', '\\[\\*\\]'));

/** Every object has these fields, as long as it has their parent. */
const ALWAYS_PRESENT = joinPatterns(
  '^(?:apiVersion|kind|metadata|spec)$',
  '^metadata\\.(?:name|namespace|uid|resourceVersion|creationTimestamp|generation)$',
  '^metadata\\.ownerReferences[*]\\.(?:apiVersion|kind|name|uid)$',
  '\\.conditions[*]\\.(?:type|status)$',
);

/** The API server requires these fields in its built-in kinds. */
const REQUIRED_BUILT_IN = joinPatterns(
  '^(?:roleRef|involvedObject)$',
  '^(?:roleRef|spec\\.scaleTargetRef)\\.(?:kind|name)$',
  '^spec\\.(?:jobTemplate|schedule|scaleTargetRef|maxReplicas)$',
  '\\.(?:jobTemplate|template)\\.spec$',
  'spec\\.(?:template|containers)$',
  '(?:[cC]ontainers|[cC]ontainerStatuses|volumes|volumeMounts|env|subjects)[*]\\.name$',
  '[cC]ontainers[*]\\.image$',
  '[cC]ontainerStatuses[*]\\.(?:ready|restartCount|image|state)$',
  '\\.(?:claimName|exitCode)$',
  '\\.matchExpressions[*]\\.(?:key|operator)$',
  '^subjects[*]\\.kind$',
  '^rules[*]\\.verbs$',
);

/**
 * Ordinary objects of any kind lack these fields. A status leaves out counts that are zero and lists that are empty.
 */
const OPTIONAL = joinPatterns(
  '^metadata\\.(?:labels|annotations|ownerReferences|finalizers|deletionTimestamp)\\b',
  '^status\\.\\w+$',
);

/** Ordinary objects of the built-in kinds lack these fields too. */
const OPTIONAL_BUILT_IN = joinPatterns(
  '^(?:data|binaryData|stringData|subjects|rules)(?:$|[.[](?!\\*))',
  '\\.(?:initContainers|ephemeralContainers|volumes|volumeMounts|env|envFrom|args|command|tolerations|nodeSelector|affinity|imagePullSecrets|tls|taints)$',
  '\\.(?:resources\\.(?:limits|requests)|securityContext|\\w+Probe|state\\.(?:waiting|running|terminated))(?:\\.\\w+)?$',
);

/**
 * The built-in groups are listed by name, because some groups under k8s.io, such as the Gateway API's, are custom
 * resources.
 */
const BUILT_IN_GROUP = joinPatterns(
  '^[a-z]*$',
  '^(?:admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events)\\.k8s\\.io$',
  '^(?:flowcontrol\\.apiserver|networking|node|rbac\\.authorization|resource|scheduling|storage)\\.k8s\\.io$',
);

function isBuiltIn({ apiVersion }: ObjectRef): boolean {
  return BUILT_IN_GROUP.test(splitApiVersion(apiVersion).group);
}

/**
 * Returns the field that a script read, or undefined if it is a list item or a field that such an object always has.
 */
export function toRemovableField(object: ObjectRef, path: InputRead['path']): FieldPattern | undefined {
  if (typeof path.at(-1) !== 'string') return undefined;
  const field = path.map((step) => (typeof step === 'number' ? EVERY_ITEM : step));
  const name = formatFieldPath(field);
  return ALWAYS_PRESENT.test(name) || (isBuiltIn(object) && REQUIRED_BUILT_IN.test(name)) ? undefined : field;
}

/** Says whether objects on a cluster are known to lack a field. If not, a schema or a default may always supply it. */
export function isKnownOptional(object: ObjectRef, field: FieldPattern): boolean {
  const name = formatFieldPath(field);
  return isBuiltIn(object)
    ? (OPTIONAL.test(name) && name !== 'status.phase') || OPTIONAL_BUILT_IN.test(name)
    : name === 'status' || (OPTIONAL.test(name) && name.startsWith('metadata.'));
}

/** Returns a copy without the field. Where the path goes through a list, the field is removed from every item. */
export function removeField(value: Json, [step, ...rest]: FieldPattern): Json {
  if (Array.isArray(value)) return step === EVERY_ITEM ? value.map((item) => removeField(item, rest)) : value;
  if (!isJsonObject(value) || typeof step !== 'string' || !Object.hasOwn(value, step)) return value;
  const { [step]: child = null, ...others } = value;
  return rest.length === 0 ? others : { ...value, [step]: removeField(child, rest) };
}
