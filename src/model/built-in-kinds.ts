// Lists Kubernetes' built-in kinds and whether each is namespaced, because files have no discovery to ask. A test
// compares the table with a real API server's discovery. The table also has the kinds that are off by default.

/** Each group has two lists: its namespaced kinds, and its cluster-scoped ones. */
const GROUPS: Record<string, [namespaced: string, clusterScoped: string]> = {
  '': [
    'Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount',
    'ComponentStatus Namespace Node PersistentVolume',
  ],
  'admissionregistration.k8s.io': [
    '',
    'MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration',
  ],
  'apiextensions.k8s.io': ['', 'CustomResourceDefinition'],
  'apiregistration.k8s.io': ['', 'APIService'],
  apps: ['ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet', ''],
  'authentication.k8s.io': ['', 'SelfSubjectReview TokenReview'],
  'authorization.k8s.io': [
    'LocalSubjectAccessReview',
    'SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview',
  ],
  autoscaling: ['HorizontalPodAutoscaler', ''],
  batch: ['CronJob Job', ''],
  'certificates.k8s.io': ['PodCertificateRequest', 'CertificateSigningRequest ClusterTrustBundle'],
  'coordination.k8s.io': ['Lease LeaseCandidate', ''],
  'discovery.k8s.io': ['EndpointSlice', ''],
  'events.k8s.io': ['Event', ''],
  'flowcontrol.apiserver.k8s.io': ['', 'FlowSchema PriorityLevelConfiguration'],
  'networking.k8s.io': ['Ingress NetworkPolicy', 'IPAddress IngressClass ServiceCIDR'],
  'node.k8s.io': ['', 'RuntimeClass'],
  policy: ['PodDisruptionBudget', 'PodSecurityPolicy'],
  'rbac.authorization.k8s.io': ['Role RoleBinding', 'ClusterRole ClusterRoleBinding'],
  'resource.k8s.io': ['ResourceClaim ResourceClaimTemplate', 'DeviceClass DeviceTaintRule ResourceSlice'],
  'scheduling.k8s.io': ['', 'PriorityClass'],
  'storage.k8s.io': ['CSIStorageCapacity', 'CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass'],
};

export type Scope = 'Namespaced' | 'Cluster';

export function isBuiltInGroup(group: string): boolean {
  return Object.hasOwn(GROUPS, group);
}

/** Returns undefined for a kind that Kubernetes itself does not have in that group. */
export function findBuiltInScope({ group, kind }: { group: string; kind: string }): Scope | undefined {
  const lists = isBuiltInGroup(group) ? GROUPS[group] : undefined;
  const index = lists?.findIndex((kinds) => kinds.split(' ').includes(kind)) ?? -1;
  return (['Namespaced', 'Cluster'] as const)[index];
}
