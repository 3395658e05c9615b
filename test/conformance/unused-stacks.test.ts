// Runs the pack `unused` on public stacks, read from files and applied to an API server, with unused objects planted among
// them. Set STACKS to a folder with these checkouts from github.com, each under its repository's name:
//   argoproj/argo-cd 37ee009, fluxcd/flux2-kustomize-helm-example 4f1a5b1, istio/istio 86c9f01, knative/serving 98e5ef9,
//   kubeflow/manifests 009c880, kubernetes/ingress-nginx dbb11b9, longhorn/longhorn bb2f222, m1xxos/homelab 49725e5,
//   metallb/metallb 7938d3f, prometheus-operator/kube-prometheus 4d719f1, tektoncd/pipeline 3ee1745
// Flux, Istio and cert-manager publish their rendered manifests only with a release, so those come from repositories that
// keep a copy.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseYaml } from '../../src/yaml/parse.ts';
import { cliJson } from '../support/cli.ts';
import { type Manifest, startCluster, type TestCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { tempDir } from '../support/temp.ts';

interface Stack {
  name: string;
  /** Files, and folders whose own YAML files are read. */
  paths: string[];
  /** The namespaces in which objects are planted. Manifests without a namespace are applied to the first. */
  namespaces: string[];
  /** The stack's own objects that nothing uses, as `Kind name`. */
  unused?: string[];
}

const CERT_MANAGER = 'manifests/common/cert-manager/base/upstream/cert-manager.yaml';
const FLUX_EXAMPLE = ['clusters/staging', 'infrastructure/controllers', 'infrastructure/configs', 'apps/base/podinfo'];

const STACKS: Stack[] = [
  {
    name: 'kube-prometheus',
    paths: ['kube-prometheus/manifests/setup', 'kube-prometheus/manifests'],
    namespaces: ['monitoring'],
  },
  { name: 'Argo CD', paths: ['argo-cd/manifests/install.yaml'], namespaces: ['argocd'] },
  { name: 'Argo CD, highly available', paths: ['argo-cd/manifests/ha/install.yaml'], namespaces: ['argocd'] },
  {
    name: 'Flux',
    paths: [
      'homelab/clusters/main/flux-system/gotk-components.yaml',
      ...FLUX_EXAMPLE.map((path) => `flux2-kustomize-helm-example/${path}`),
    ],
    namespaces: ['flux-system', 'podinfo'],
  },
  { name: 'cert-manager', paths: [CERT_MANAGER], namespaces: ['cert-manager'] },
  {
    name: 'Istio',
    paths: [
      'manifests/common/istio/istio-crds/base/crd.yaml',
      'manifests/common/istio/istio-install/base/install.yaml',
      'istio/samples/addons',
      'istio/samples/bookinfo/platform/kube/bookinfo.yaml',
      'istio/samples/bookinfo/networking/bookinfo-gateway.yaml',
      'istio/samples/bookinfo/networking/destination-rule-all-mtls.yaml',
    ],
    namespaces: ['bookinfo', 'istio-system'],
  },
  {
    name: 'ingress-nginx',
    paths: ['ingress-nginx/deploy/static/provider/cloud/deploy.yaml'],
    namespaces: ['ingress-nginx'],
  },
  {
    name: 'Knative',
    paths: [
      'manifests/common/knative/knative-serving/base/upstream/serving-core.yaml',
      'manifests/common/knative/knative-eventing/base/upstream',
      'serving/third_party/kourier-latest/kourier.yaml',
    ],
    namespaces: ['knative-serving', 'knative-eventing', 'kourier-system'],
  },
  {
    name: 'Tekton',
    paths: ['100-namespace', '300-crds', '.', 'resolvers'].map((path) => `pipeline/config/${path}`),
    namespaces: ['tekton-pipelines', 'tekton-pipelines-resolvers'],
  },
  { name: 'Longhorn', paths: ['longhorn/deploy/longhorn.yaml'], namespaces: ['longhorn-system'] },
  { name: 'MetalLB', paths: ['metallb/config/manifests/metallb-frr-k8s.yaml'], namespaces: ['metallb-system'] },
  { name: 'Contour', paths: ['serving/third_party/contour-latest/contour.yaml'], namespaces: ['contour-external'] },
];

/** These platforms read every ConfigMap in their namespaces by name, so none is judged there. */
const KEEPS_CONFIGMAPS = /^(istio-system|knative-|tekton-)/;

const RBAC = 'rbac.authorization.k8s.io';
const PLANTED = 'planted';

function listFiles({ paths }: Stack): string[] {
  const root = process.env.STACKS;
  if (!root) throw new Error('Set STACKS to a folder with the checkouts that this file lists.');
  return paths
    .map((path) => join(root, path))
    .flatMap((path) => (statSync(path).isDirectory() ? readdirSync(path).map((name) => join(path, name)) : path))
    .filter((file) => file.endsWith('.yaml') && !file.endsWith('kustomization.yaml'));
}

function readManifests(stack: Stack): Manifest[] {
  return listFiles(stack)
    .flatMap((file) => parseYaml({ file, text: readFileSync(file, 'utf8') }))
    .flatMap(({ value }: any) => value?.items ?? value ?? []);
}

/** Makes one object for each policy of the pack to find, in each of the stack's namespaces. */
function createPlants({ namespaces }: Stack, manifests: Manifest[]): Manifest[] {
  const create = (apiVersion: string, kind: string, namespace?: string, fields = {}): Manifest => ({
    apiVersion,
    kind,
    metadata: { name: PLANTED, namespace },
    ...fields,
  });
  const [storage, accessModes] = [{ storage: '1Gi' }, ['ReadWriteOnce']];
  const containers = [{ name: 'main', image: 'none' }];
  const labels = { app: 'retired' };
  const time = '2020-01-01T00:00:00Z';
  const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' }));
  const createWorkloads = (namespace: string): Manifest[] => [
    create('policy/v1', 'PodDisruptionBudget', namespace, { spec: { selector: { matchLabels: { app: 'gone' } } } }),
    create('apps/v1', 'ReplicaSet', namespace, {
      spec: {
        replicas: 0,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers } },
      },
    }),
    create('batch/v1', 'Job', namespace, {
      spec: { managedBy: 'example.com/nobody', template: { spec: { containers, restartPolicy: 'Never' } } },
      status: { startTime: time, completionTime: time, conditions },
    }),
  ];
  // A planted workload would hide that a namespace is still waiting for its own.
  const awaitsWorkloads = (namespace: string): boolean =>
    manifests.some(({ kind, metadata }) => kind === 'HelmRelease' && metadata.namespace === namespace);
  return [
    create(`${RBAC}/v1`, 'ClusterRole'),
    create('v1', 'PersistentVolume', undefined, {
      spec: { capacity: storage, accessModes, hostPath: { path: '/none' } },
      status: { phase: 'Released' },
    }),
    ...namespaces.flatMap((namespace) => [
      ...(KEEPS_CONFIGMAPS.test(namespace) ? [] : [create('v1', 'ConfigMap', namespace)]),
      create('v1', 'Secret', namespace),
      create('v1', 'ServiceAccount', namespace),
      create('v1', 'PersistentVolumeClaim', namespace, { spec: { accessModes, resources: { requests: storage } } }),
      create(`${RBAC}/v1`, 'Role', namespace),
      create(`${RBAC}/v1`, 'RoleBinding', namespace, { roleRef: { apiGroup: RBAC, kind: 'Role', name: 'gone' } }),
      ...(awaitsWorkloads(namespace) ? [] : createWorkloads(namespace)),
    ]),
  ];
}

/** Applies whatever the server has a kind for. Nothing may make it call a Service, since no Pod ever runs. */
async function applyStack(cluster: TestCluster, { namespaces }: Stack, manifests: Manifest[]): Promise<void> {
  const definitions = manifests.filter(({ kind }) => kind === 'CustomResourceDefinition');
  for (const it of definitions) await cluster.apply({ ...it, spec: { ...(it.spec as object), conversion: undefined } });
  for (const name of new Set([...namespaces, ...manifests.flatMap(({ metadata }) => metadata.namespace ?? [])])) {
    await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  }
  const customKinds = new Map(definitions.map(({ spec }: any) => [`${spec.group}/${spec.names.kind}`, spec.scope]));
  for (const manifest of manifests) {
    const { apiVersion, kind, metadata, status } = manifest;
    const group = apiVersion.split('/')[0] as string;
    const scope = customKinds.get(`${group}/${kind}`);
    const isBuiltIn = !group.includes('.') || (group.endsWith('.k8s.io') && !group.startsWith('gateway.'));
    if (!(scope || isBuiltIn) || definitions.includes(manifest) || kind === 'APIService') continue;
    const isClusterWide = scope
      ? scope === 'Cluster'
      : /^(Cluster|Namespace$|PersistentVolume$)|(Class|Configuration)$/.test(kind);
    const namespace = isClusterWide ? undefined : (metadata.namespace ?? namespaces[0]);
    const applied = await cluster.apply({ ...manifest, metadata: { ...metadata, namespace } });
    if (metadata.name === PLANTED && status) await cluster.patch(applied, { status }, 'status');
  }
}

async function waitForPods(cluster: TestCluster): Promise<void> {
  const { items } = await cluster.request('GET', '/apis/apps/v1/deployments');
  const wanted = items.reduce((sum: number, { spec }: any) => sum + spec.replicas, 0);
  await eventually(async () => (await cluster.request('GET', '/api/v1/pods')).items.length >= wanted);
}

async function expectMatches(stack: Stack, plants: Manifest[], source: string[]): Promise<void> {
  const { code, results } = await cliJson(['select', 'unused', ...source]);
  expect(results.flatMap((it: any) => it.failureMessage ?? it.errors ?? [])).toEqual([]);
  expect(code).toBe(0);
  const describeMatch = (kind: string, { name, namespace }: Manifest['metadata']): string =>
    name === PLANTED ? `${kind} ${namespace ?? ''}/${name}` : `${kind} ${name}`;
  const found: string[] = results.flatMap(({ matches }: any) => matches.map((it: any) => describeMatch(it.kind, it)));
  const expected = [...plants.map(({ kind, metadata }) => describeMatch(kind, metadata)), ...(stack.unused ?? [])];
  expect(found.sort()).toEqual(expected.sort());
}

describe.each(STACKS)('unused finds what is planted in $name, and nothing that is in use', (stack) => {
  test('in files', async () => {
    const plants = createPlants(stack, readManifests(stack));
    const files = [...listFiles(stack), tempDir({ 'plants.json': JSON.stringify(plants) })];
    await expectMatches(
      stack,
      plants,
      files.flatMap((file) => ['--from', file]),
    );
  });

  test('on a cluster', async () => {
    const manifests = readManifests(stack);
    const plants = createPlants(stack, manifests);
    const args = [
      '--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook',
      '--allow-privileged',
    ];
    const cluster = await startCluster({ args, controllers: true });
    onTestFinished(() => cluster.stop());
    await applyStack(cluster, stack, [...manifests, ...plants]);
    await waitForPods(cluster);
    await expectMatches(stack, plants, ['--kubeconfig', cluster.kubeconfig()]);
  });
});
