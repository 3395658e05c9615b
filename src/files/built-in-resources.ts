// Lists the names by which kubectl knows Kubernetes' built-in kinds, because files have no discovery to ask. A test
// compares the table with a real API server's discovery. The table also has the kinds that are off by default.

/** Each entry is a kind and then its short names. A name that two groups have belongs to the first, as on a server. */
const GROUPS: Record<string, string[]> = {
  '': [
    'Binding',
    'ComponentStatus cs',
    'ConfigMap cm',
    'Endpoints ep',
    'Event ev',
    'LimitRange limits',
    'Namespace ns',
    'Node no',
    'PersistentVolume pv',
    'PersistentVolumeClaim pvc',
    'Pod po',
    'PodTemplate',
    'ReplicationController rc',
    'ResourceQuota quota',
    'Secret',
    'Service svc',
    'ServiceAccount sa',
  ],
  'admissionregistration.k8s.io': [
    'MutatingAdmissionPolicy',
    'MutatingAdmissionPolicyBinding',
    'MutatingWebhookConfiguration',
    'ValidatingAdmissionPolicy',
    'ValidatingAdmissionPolicyBinding',
    'ValidatingWebhookConfiguration',
  ],
  'apiextensions.k8s.io': ['CustomResourceDefinition crd crds'],
  'apiregistration.k8s.io': ['APIService'],
  apps: ['ControllerRevision', 'DaemonSet ds', 'Deployment deploy', 'ReplicaSet rs', 'StatefulSet sts'],
  'authentication.k8s.io': ['SelfSubjectReview', 'TokenReview'],
  'authorization.k8s.io': [
    'LocalSubjectAccessReview',
    'SelfSubjectAccessReview',
    'SelfSubjectRulesReview',
    'SubjectAccessReview',
  ],
  autoscaling: ['HorizontalPodAutoscaler hpa'],
  batch: ['CronJob cj', 'Job'],
  'certificates.k8s.io': ['CertificateSigningRequest csr', 'ClusterTrustBundle', 'PodCertificateRequest'],
  'coordination.k8s.io': ['Lease', 'LeaseCandidate'],
  'discovery.k8s.io': ['EndpointSlice'],
  'events.k8s.io': ['Event ev'],
  'flowcontrol.apiserver.k8s.io': ['FlowSchema', 'PriorityLevelConfiguration'],
  'networking.k8s.io': ['IPAddress ip', 'Ingress ing', 'IngressClass', 'NetworkPolicy netpol', 'ServiceCIDR'],
  'node.k8s.io': ['RuntimeClass'],
  policy: ['PodDisruptionBudget pdb', 'PodSecurityPolicy psp'],
  'rbac.authorization.k8s.io': ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'],
  'resource.k8s.io': ['DeviceClass', 'DeviceTaintRule', 'ResourceClaim', 'ResourceClaimTemplate', 'ResourceSlice'],
  'scheduling.k8s.io': ['PriorityClass pc'],
  'storage.k8s.io': [
    'CSIDriver',
    'CSINode',
    'CSIStorageCapacity',
    'StorageClass sc',
    'VolumeAttachment',
    'VolumeAttributesClass vac',
  ],
};

const KINDS_IN_ALL = new Set(
  'CronJob DaemonSet Deployment HorizontalPodAutoscaler Job Pod ReplicaSet ReplicationController Service StatefulSet'.split(
    ' ',
  ),
);

/** Every kind of these groups is in the category `api-extensions`. */
const EXTENSION_GROUPS = ['admissionregistration.k8s.io', 'apiextensions.k8s.io', 'apiregistration.k8s.io'];

/** The names of one kind, all in lower case. */
export interface ResourceNames {
  group: string;
  kind: string;
  /** Its plural and its singular. */
  names: string[];
  shortNames: string[];
  categories: string[];
}

/** Returns the plural that a kind has by convention, which every built-in kind follows. */
export function guessPlural(kind: string): string {
  const singular = kind.toLowerCase();
  if (singular === 'endpoints') return singular;
  if (/(?:s|x|ch|sh)$/.test(singular)) return `${singular}es`;
  return /[^aeiou]y$/.test(singular) ? `${singular.slice(0, -1)}ies` : `${singular}s`;
}

export function listBuiltInResources(): ResourceNames[] {
  return Object.entries(GROUPS).flatMap(([group, entries]) =>
    entries.map((entry) => {
      const [kind = '', ...shortNames] = entry.split(' ');
      const categories = KINDS_IN_ALL.has(kind) ? ['all'] : EXTENSION_GROUPS.includes(group) ? ['api-extensions'] : [];
      return { group, kind, names: [guessPlural(kind), kind.toLowerCase()], shortNames, categories };
    }),
  );
}
