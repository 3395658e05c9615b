import type { Read } from '../../engine/traces.ts';
import { isJsonObject, type Json } from '../../model/json.ts';
import { type ObjectRef, splitApiVersion } from '../../model/object.ts';
import { EACH, fieldName } from '../field-name.ts';
import type { Finding } from './finding.ts';

/** A path in which every index is EACH. */
export type Field = Read['path'];

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join('|').replaceAll('[*]', '\\[\\*\\]'));

/** What every object that has the parent has too. */
const ALWAYS = anyOf(
  '^(?:apiVersion|kind|metadata|spec)$',
  '^metadata\\.(?:name|namespace|uid|resourceVersion|creationTimestamp|generation)$',
  '^metadata\\.ownerReferences[*]\\.(?:apiVersion|kind|name|uid)$',
  '\\.conditions[*]\\.(?:type|status)$',
);

/** What the API server demands of its own kinds. */
const REQUIRED = anyOf(
  '^(?:roleRef|involvedObject)$',
  '^(?:roleRef|spec\\.scaleTargetRef)\\.(?:kind|name)$',
  '^spec\\.(?:jobTemplate|schedule|scaleTargetRef|maxReplicas)$',
  '\\.(?:jobTemplate|template)\\.spec$',
  'spec\\.(?:template|containers)$',
  '(?:[cC]ontainers|[cC]ontainerStatuses|volumes|volumeMounts|env|subjects)[*]\\.name$',
  '[cC]ontainers[*]\\.image$',
  '[cC]ontainerStatuses[*]\\.(?:ready|restartCount|image|state)$',
  '\\.(?:claimName|exitCode)$',
  '^subjects[*]\\.kind$',
  '^rules[*]\\.verbs$',
);

/** What ordinary objects of any kind lack. Counts and lists in a status are left out when they are zero or empty. */
const OPTIONAL = anyOf(
  '^metadata\\.(?:labels|annotations|ownerReferences|finalizers|deletionTimestamp)\\b',
  '^status\\.\\w+$',
);

const OPTIONAL_BUILT_IN = anyOf(
  '^(?:data|binaryData|stringData|subjects|rules)(?:$|[.[](?!\\*))',
  '\\.(?:initContainers|ephemeralContainers|volumes|volumeMounts|env|envFrom|args|command|tolerations|nodeSelector|affinity|imagePullSecrets|tls|taints)$',
  '\\.(?:resources\\.(?:limits|requests)|securityContext|\\w+Probe|state\\.(?:waiting|running|terminated))(?:\\.\\w+)?$',
);

/** Some groups under k8s.io, such as the Gateway API's, are custom resources. */
const BUILT_IN_GROUP = anyOf(
  '^[a-z]*$',
  '^(?:admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events)\\.k8s\\.io$',
  '^(?:flowcontrol\\.apiserver|networking|node|rbac\\.authorization|resource|scheduling|storage)\\.k8s\\.io$',
);

function isBuiltIn({ apiVersion }: ObjectRef): boolean {
  return BUILT_IN_GROUP.test(splitApiVersion(apiVersion).group);
}

/** The field that a read found, unless it is an item of a list or one that no such object is without. */
export function removableField(object: ObjectRef, path: Read['path']): Field | undefined {
  if (typeof path.at(-1) !== 'string') return undefined;
  const field = path.map((step) => (typeof step === 'number' ? EACH : step));
  const name = fieldName(field);
  return ALWAYS.test(name) || (isBuiltIn(object) && REQUIRED.test(name)) ? undefined : field;
}

/** An error if objects on a cluster are known to lack the field, and a warning if a schema or a default may supply it. */
export function severityOf(object: ObjectRef, field: Field): Finding['severity'] {
  const name = fieldName(field);
  const isOptional = isBuiltIn(object)
    ? (OPTIONAL.test(name) && name !== 'status.phase') || OPTIONAL_BUILT_IN.test(name)
    : name === 'status' || (OPTIONAL.test(name) && name.startsWith('metadata.'));
  return isOptional ? 'error' : 'warning';
}

/** A copy that lacks the field, in every item of each list on the way. */
export function without(value: Json, [step, ...rest]: Field): Json {
  if (Array.isArray(value)) return step === EACH ? value.map((item) => without(item, rest)) : value;
  if (!isJsonObject(value) || typeof step !== 'string' || !Object.hasOwn(value, step)) return value;
  const { [step]: child = null, ...others } = value;
  return rest.length === 0 ? others : { ...value, [step]: without(child, rest) };
}
