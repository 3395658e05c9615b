import { formatGroupKind } from '../model/crds.ts';
import { isJsonObject, type JsonObject } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { findCondition, getField, getStringField, listAt } from '../readiness/conditions.ts';
import { LAST_APPLIED } from '../secrets/secrets.ts';
import { DEPENDS_ON, getAnnotation, OWNER, RESTORED_FROM } from '../sync/annotations.ts';

/** Gives the namespace that an old one becomes. */
export type NamespaceMap = (namespace: string) => string;

const SERVER_ASSIGNED = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'selfLink',
  'generateName',
  'ownerReferences',
  'managedFields',
];

const OF_ONE_CLUSTER = [
  'Node',
  'Event',
  'Event.events.k8s.io',
  'CSINode.storage.k8s.io',
  'VolumeAttachment.storage.k8s.io',
];

const CLAIM_ANNOTATIONS = [
  'pv.kubernetes.io/bind-completed',
  'pv.kubernetes.io/bound-by-controller',
  'volume.kubernetes.io/storage-provisioner',
  'volume.beta.kubernetes.io/storage-provisioner',
  'volume.kubernetes.io/selected-node',
];

const ACCOUNT_TOKEN = 'kubernetes.io/service-account-token';

function drop(object: JsonObject, path: string, ...fields: string[]): void {
  const parent = getField(object, path);
  if (isJsonObject(parent)) for (const field of fields) delete parent[field];
}

function dropNamed(parent: JsonObject, list: string, prefix: string): void {
  if (parent[list])
    parent[list] = listAt(parent, list).filter((item) => !getStringField(item, 'name').startsWith(prefix));
}

/** Why an object is never restored, if it is not. */
export function exclusionOf(object: KubeObject): string | undefined {
  const kind = formatGroupKind(object);
  const isStaticPod =
    kind === 'Pod' && listAt(object, 'metadata.ownerReferences').some((owner) => owner.kind === 'Node');
  if (OF_ONE_CLUSTER.includes(kind) || isStaticPod) return 'belongs to the old cluster';
  const ended = kind === 'Pod' && ['Succeeded', 'Failed'].includes(getStringField(object, 'status.phase'));
  const done = kind === 'Job.batch' && ['Complete', 'Failed'].some((type) => findCondition(object, type, 'True'));
  if (ended || done) return 'has finished';
  const account = object.type === ACCOUNT_TOKEN && getAnnotation(object, 'kubernetes.io/service-account.name');
  const suffix = account && object.metadata?.name?.replace(`${account}-token-`, '');
  if (suffix && suffix !== object.metadata?.name && suffix.length === 5) return 'is a generated token';
  return undefined;
}

/** Whether someone chose the port. The server names no manager for one that it assigned. */
function isChosen(saved: KubeObject, field: string, path: string[], value: unknown): boolean {
  const managed = listAt(saved, 'metadata.managedFields').some((entry) =>
    ['fieldsV1', 'f:spec', ...path, `f:${field}`].reduce<unknown>(
      (fields, key) => (isJsonObject(fields) ? fields[key] : undefined),
      entry,
    ),
  );
  return managed || new RegExp(`"${field}":${Number(value)}\\b`).test(getAnnotation(saved, LAST_APPLIED) ?? '');
}

type Adjustment = (object: KubeObject, saved: KubeObject, map: NamespaceMap) => void;

const mapField = (parent: unknown, map: NamespaceMap): void => {
  if (isJsonObject(parent) && typeof parent.namespace === 'string') parent.namespace = map(parent.namespace);
};

const binding: Adjustment = (object, _, map) => {
  for (const subject of listAt(object, 'subjects')) mapField(subject, map);
};

const ADJUSTMENTS = new Map<string, Adjustment>(
  Object.entries<Adjustment>({
    Namespace({ metadata = {} }, _, map) {
      metadata.name = map(metadata.name ?? '');
      drop(metadata, 'labels', 'kubernetes.io/metadata.name');
    },
    Service(object, saved) {
      if (getStringField(object, 'spec.clusterIP') !== 'None') drop(object, 'spec', 'clusterIP', 'clusterIPs');
      for (const port of listAt(object, 'spec.ports')) {
        const key = `k:${JSON.stringify({ port: port.port, protocol: port.protocol })}`;
        if (!isChosen(saved, 'nodePort', ['f:ports', key], port.nodePort)) delete port.nodePort;
      }
      const field = 'healthCheckNodePort';
      if (!isChosen(saved, field, [], getField(object, `spec.${field}`))) drop(object, 'spec', field);
    },
    'Job.batch'(object) {
      if (getField(object, 'spec.manualSelector') === true) return;
      for (const path of ['metadata.labels', 'spec.selector.matchLabels', 'spec.template.metadata.labels']) {
        drop(object, path, 'controller-uid', 'batch.kubernetes.io/controller-uid');
      }
    },
    Pod(object) {
      drop(object, 'spec', 'nodeName', 'priority', 'ephemeralContainers');
      if (isJsonObject(object.spec)) dropNamed(object.spec, 'volumes', 'kube-api-access-');
      for (const container of [...listAt(object, 'spec.containers'), ...listAt(object, 'spec.initContainers')]) {
        dropNamed(container, 'volumeMounts', 'kube-api-access-');
      }
    },
    PersistentVolume(object, _, map) {
      drop(object, 'spec.claimRef', 'uid', 'resourceVersion');
      mapField(getField(object, 'spec.claimRef'), map);
    },
    PersistentVolumeClaim: (object) => drop(object, 'metadata.annotations', ...CLAIM_ANNOTATIONS),
    ServiceAccount: (object) => dropNamed(object, 'secrets', `${object.metadata?.name}-token-`),
    Secret(object) {
      if (object.type !== ACCOUNT_TOKEN) return;
      drop(object, 'data', 'token', 'ca.crt', 'namespace');
      drop(object, 'metadata.annotations', 'kubernetes.io/service-account.uid');
    },
    'RoleBinding.rbac.authorization.k8s.io': binding,
    'ClusterRoleBinding.rbac.authorization.k8s.io': binding,
  }),
);

/** A saved object as another cluster can take it: without what the old one assigned, and in its new namespace. */
export function freshCopy(saved: KubeObject, map: NamespaceMap): KubeObject {
  const { status: _status, ...object } = structuredClone(saved) as KubeObject;
  drop(object, 'metadata', ...SERVER_ASSIGNED);
  mapField(object.metadata, map);
  const annotations = object.metadata?.annotations ?? {};
  if (annotations[OWNER] && saved.metadata?.uid) annotations[RESTORED_FROM] = saved.metadata.uid;
  const needs = annotations[DEPENDS_ON];
  if (needs)
    annotations[DEPENDS_ON] = needs.replace(/(?<=\/namespaces\/)[^/,]+|(?<=(?:^|,)\s*\/Namespace\/)[^/,\s]+/g, map);
  ADJUSTMENTS.get(formatGroupKind(object))?.(object, saved, map);
  return object;
}
