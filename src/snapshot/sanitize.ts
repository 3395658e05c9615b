import { formatGroupKind } from '../model/crds.ts';
import { isJsonObject, type JsonObject } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { findCondition, getField, getListField, getStringField } from '../readiness/conditions.ts';
import { LAST_APPLIED } from '../secrets/find-secrets.ts';
import {
  DEPENDS_ON_ANNOTATION,
  getAnnotation,
  OWNER_ANNOTATION,
  RESTORED_FROM_ANNOTATION,
} from '../sync/annotations.ts';

// A saved object carries much that its old cluster assigned, such as a uid, a cluster IP or a node. These functions take
// that out so that another cluster accepts the object, and say which objects are not restored at all.

/** Returns the namespace that the objects of an old one are restored to. */
export type NamespaceMap = (namespace: string) => string;

const SERVER_ASSIGNED_FIELDS = [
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

const CLUSTER_BOUND_KINDS = [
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

function deleteFields(object: JsonObject, path: string, ...fields: string[]): void {
  const parent = getField(object, path);
  if (isJsonObject(parent)) for (const field of fields) delete parent[field];
}

function deleteItemsByPrefix(parent: JsonObject, list: string, prefix: string): void {
  if (parent[list])
    parent[list] = getListField(parent, list).filter((item) => !getStringField(item, 'name').startsWith(prefix));
}

/** Returns why an object is never restored, or undefined if it can be. */
export function findExclusionReason(object: KubeObject): string | undefined {
  const kind = formatGroupKind(object);
  const isStaticPod =
    kind === 'Pod' && getListField(object, 'metadata.ownerReferences').some((owner) => owner.kind === 'Node');
  if (CLUSTER_BOUND_KINDS.includes(kind) || isStaticPod) return 'belongs to the old cluster';
  const isFinishedPod = kind === 'Pod' && ['Succeeded', 'Failed'].includes(getStringField(object, 'status.phase'));
  const isFinishedJob =
    kind === 'Job.batch' && ['Complete', 'Failed'].some((type) => findCondition(object, type, 'True'));
  if (isFinishedPod || isFinishedJob) return 'has finished';
  const account = object.type === ACCOUNT_TOKEN && getAnnotation(object, 'kubernetes.io/service-account.name');
  const suffix = account && object.metadata?.name?.replace(`${account}-token-`, '');
  if (suffix && suffix !== object.metadata?.name && suffix.length === 5) return 'is a generated token';
  return undefined;
}

/** Whether a user chose a Service's node port. A port that the server assigned has no field manager. */
function isPortChosen(saved: KubeObject, field: string, path: string[], value: unknown): boolean {
  const managed = getListField(saved, 'metadata.managedFields').some((entry) =>
    ['fieldsV1', 'f:spec', ...path, `f:${field}`].reduce<unknown>(
      (fields, key) => (isJsonObject(fields) ? fields[key] : undefined),
      entry,
    ),
  );
  return managed || new RegExp(`"${field}":${Number(value)}\\b`).test(getAnnotation(saved, LAST_APPLIED) ?? '');
}

/** Changes `object`, the copy to be restored, in the ways that one kind needs. */
type KindAdjustment = (object: KubeObject, saved: KubeObject, map: NamespaceMap) => void;

const mapNamespaceField = (parent: unknown, map: NamespaceMap): void => {
  if (isJsonObject(parent) && typeof parent.namespace === 'string') parent.namespace = map(parent.namespace);
};

const mapSubjectNamespaces: KindAdjustment = (object, _, map) => {
  for (const subject of getListField(object, 'subjects')) mapNamespaceField(subject, map);
};

const ADJUSTMENTS = new Map<string, KindAdjustment>(
  Object.entries<KindAdjustment>({
    Namespace({ metadata = {} }, _, map) {
      metadata.name = map(metadata.name ?? '');
      deleteFields(metadata, 'labels', 'kubernetes.io/metadata.name');
    },
    Service(object, saved) {
      if (getStringField(object, 'spec.clusterIP') !== 'None') deleteFields(object, 'spec', 'clusterIP', 'clusterIPs');
      for (const port of getListField(object, 'spec.ports')) {
        const key = `k:${JSON.stringify({ port: port.port, protocol: port.protocol })}`;
        if (!isPortChosen(saved, 'nodePort', ['f:ports', key], port.nodePort)) delete port.nodePort;
      }
      const field = 'healthCheckNodePort';
      if (!isPortChosen(saved, field, [], getField(object, `spec.${field}`))) deleteFields(object, 'spec', field);
    },
    'Job.batch'(object) {
      if (getField(object, 'spec.manualSelector') === true) return;
      for (const path of ['metadata.labels', 'spec.selector.matchLabels', 'spec.template.metadata.labels']) {
        deleteFields(object, path, 'controller-uid', 'batch.kubernetes.io/controller-uid');
      }
    },
    Pod(object) {
      deleteFields(object, 'spec', 'nodeName', 'priority', 'ephemeralContainers');
      if (isJsonObject(object.spec)) deleteItemsByPrefix(object.spec, 'volumes', 'kube-api-access-');
      for (const container of [
        ...getListField(object, 'spec.containers'),
        ...getListField(object, 'spec.initContainers'),
      ]) {
        deleteItemsByPrefix(container, 'volumeMounts', 'kube-api-access-');
      }
    },
    PersistentVolume(object, _, map) {
      deleteFields(object, 'spec.claimRef', 'uid', 'resourceVersion');
      mapNamespaceField(getField(object, 'spec.claimRef'), map);
    },
    PersistentVolumeClaim: (object) => deleteFields(object, 'metadata.annotations', ...CLAIM_ANNOTATIONS),
    ServiceAccount: (object) => deleteItemsByPrefix(object, 'secrets', `${object.metadata?.name}-token-`),
    Secret(object) {
      if (object.type !== ACCOUNT_TOKEN) return;
      deleteFields(object, 'data', 'token', 'ca.crt', 'namespace');
      deleteFields(object, 'metadata.annotations', 'kubernetes.io/service-account.uid');
    },
    'RoleBinding.rbac.authorization.k8s.io': mapSubjectNamespaces,
    'ClusterRoleBinding.rbac.authorization.k8s.io': mapSubjectNamespaces,
  }),
);

/** Returns a copy of a saved object without what its old cluster assigned, and in its new namespace. */
export function sanitizeObject(saved: KubeObject, map: NamespaceMap): KubeObject {
  const { status: _status, ...object } = structuredClone(saved) as KubeObject;
  deleteFields(object, 'metadata', ...SERVER_ASSIGNED_FIELDS);
  mapNamespaceField(object.metadata, map);
  const annotations = object.metadata?.annotations ?? {};
  if (annotations[OWNER_ANNOTATION] && saved.metadata?.uid) annotations[RESTORED_FROM_ANNOTATION] = saved.metadata.uid;
  const dependsOn = annotations[DEPENDS_ON_ANNOTATION];
  if (dependsOn)
    annotations[DEPENDS_ON_ANNOTATION] = dependsOn.replace(
      /(?<=\/namespaces\/)[^/,]+|(?<=(?:^|,)\s*\/Namespace\/)[^/,\s]+/g,
      map,
    );
  ADJUSTMENTS.get(formatGroupKind(object))?.(object, saved, map);
  return object;
}
