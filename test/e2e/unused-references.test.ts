// In files, the pack `unused` reads every custom resource. So only a server shows whether a policy lists a kind.
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { cliJson, ROOT } from '../support/cli.ts';
import { type Manifest, startCluster } from '../support/cluster.ts';

const CLAIM_SPEC = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
const POLICIES = ['unused-claims', 'unused-configmaps', 'unused-secrets', 'unused-service-accounts'];
const POD_KINDS = ['PersistentVolumeClaim', 'ConfigMap', 'Secret', 'ServiceAccount'];

/** Each row has the name of a CRD, its kind, and the kinds that it can name. */
const REFERRERS: [string, string, string[]][] = [
  ['certificaterequests.cert-manager.io', 'CertificateRequest', ['Secret']],
  ['orders.acme.cert-manager.io', 'Order', ['Secret']],
  ['challenges.acme.cert-manager.io', 'Challenge', ['Secret', 'ServiceAccount']],
  ['fluxinstances.fluxcd.controlplane.io', 'FluxInstance', POD_KINDS],
  ['resourcesets.fluxcd.controlplane.io', 'ResourceSet', POD_KINDS],
  ['resourcesetinputproviders.fluxcd.controlplane.io', 'ResourceSetInputProvider', ['Secret', 'ServiceAccount']],
  ['imageupdaters.argocd-image-updater.argoproj.io', 'ImageUpdater', ['Secret']],
  ['argocds.argoproj.io', 'ArgoCD', POD_KINDS],
  ['workflows.argoproj.io', 'Workflow', POD_KINDS],
  ['eventsources.argoproj.io', 'EventSource', POD_KINDS],
  ['sensors.argoproj.io', 'Sensor', POD_KINDS],
  ['eventbus.argoproj.io', 'EventBus', POD_KINDS],
  ['istios.sailoperator.io', 'Istio', ['Secret', 'ConfigMap']],
  ['pipelineruns.tekton.dev', 'PipelineRun', POD_KINDS],
  ['taskruns.tekton.dev', 'TaskRun', POD_KINDS],
  ['triggertemplates.triggers.tekton.dev', 'TriggerTemplate', POD_KINDS],
  ['eventlisteners.triggers.tekton.dev', 'EventListener', POD_KINDS],
  ['envoyextensionpolicies.gateway.envoyproxy.io', 'EnvoyExtensionPolicy', ['Secret', 'ConfigMap']],
  ['envoyproxies.gateway.envoyproxy.io', 'EnvoyProxy', POD_KINDS],
  ['httproutefilters.gateway.envoyproxy.io', 'HTTPRouteFilter', ['Secret', 'ConfigMap']],
  ['backends.gateway.envoyproxy.io', 'Backend', ['Secret', 'ConfigMap']],
  ['deploymentconfigs.apps.openshift.io', 'DeploymentConfig', POD_KINDS],
  ['buildconfigs.build.openshift.io', 'BuildConfig', ['Secret', 'ConfigMap', 'ServiceAccount']],
  ['routes.route.openshift.io', 'Route', ['Secret']],
];

const splitName = (name: string) => ({ plural: name.replace(/\..*/, ''), group: name.replace(/^.*?\./, '') });

function createDefinition(name: string, kind: string): Manifest {
  const { plural, group } = splitName(name);
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name },
    spec: { group, scope: 'Namespaced', names: { plural, kind }, versions },
  };
}

function createObject(kind: string, name: string, metadata = {}): Manifest {
  const spec = kind === 'PersistentVolumeClaim' ? CLAIM_SPEC : undefined;
  return { apiVersion: 'v1', kind, metadata: { namespace: 'default', name, ...metadata }, spec };
}

test('on a cluster, what a custom resource, an admission policy or a replica refers to is kept', async () => {
  const cluster = await startCluster();
  onTestFinished(() => cluster.stop());
  for (const [name, kind] of REFERRERS) await cluster.apply(createDefinition(name, kind));
  for (const [definition, kind, namedKinds] of REFERRERS) {
    const name = `for-${kind.toLowerCase()}`;
    const isInAnnotation = kind === 'CertificateRequest' || kind === 'Order';
    const annotations = isInAnnotation ? { 'cert-manager.io/private-key-secret-name': name } : {};
    await cluster.apply({
      ...createObject(kind, 'main', { annotations }),
      apiVersion: `${splitName(definition).group}/v1`,
      spec: isInAnnotation ? {} : { reference: { name } },
    });
    for (const namedKind of namedKinds) await cluster.apply(createObject(namedKind, name));
  }
  const replica = { annotations: { 'replicator.v1.mittwald.de/replicate-from': 'default/source' } };
  for (const object of [
    { ...createObject('Pod', 'web'), spec: { containers: [{ name: 'app', image: 'nginx' }] } },
    ...POD_KINDS.flatMap((kind) => [
      createObject(kind, 'forgotten'),
      createObject(kind, 'source'),
      createObject(kind, 'copy', replica),
      createObject(kind, 'limits', { labels: { param: 'cap' } }),
    ]),
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata: { name: 'cap' },
      spec: {
        policyName: 'cap',
        validationActions: ['Deny'],
        paramRef: { selector: { matchLabels: { param: 'cap' } }, parameterNotFoundAction: 'Deny' },
      },
    },
  ]) {
    await cluster.apply(object);
  }
  const { code, results } = await cliJson(['select', ...POLICIES, '--kubeconfig', cluster.kubeconfig()]);
  const found = results.flatMap(({ matches }: any) => matches.map(({ kind, name }: any) => `${kind} ${name}`));
  expect([code, found]).toEqual([0, POD_KINDS.map((kind) => `${kind} forgotten`)]);
});

test('deploy/ grants those kinds under the plurals that their CRDs have', () => {
  const granted = parseAllDocuments(readFileSync(`${ROOT}deploy/base/worker-rbac.yaml`, 'utf8'))
    .flatMap((document) => document.toJS().rules ?? [])
    .flatMap(({ apiGroups: [group], resources }) => resources.map((resource: string) => `${resource}.${group}`));
  expect(granted).toEqual(expect.arrayContaining(REFERRERS.map(([name]) => name)));
});
