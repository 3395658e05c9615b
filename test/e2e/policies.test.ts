import { readdirSync, readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { listPacks } from '../../src/files/bundled-policies.ts';
import { load } from '../../src/tester/index.ts';
import { cli, cliJson, ROOT } from '../support/cli.ts';
import { startCluster } from '../support/cluster.ts';
import { tempDir } from '../support/temp.ts';

const NAMES = readdirSync(`${ROOT}lua/policies`).sort();
const POD = JSON.stringify({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'web' },
  spec: { containers: [{ name: 'app', image: 'nginx' }] },
});

test('every bundled policy passes its tests with every line covered, in its modules too', async () => {
  const { code, failed, coverage } = await cliJson(['test', 'lua/policies', '--min-coverage', '100']);
  expect({ code, failed }).toEqual({ code: 0, failed: 0 });
  const modules = readdirSync(`${ROOT}lua/lib/moonsieve`, { recursive: true, encoding: 'utf8' }).filter((it) =>
    it.endsWith('.lua'),
  );
  const files = [
    ...modules.map((file) => `lua/lib/moonsieve/${file}`),
    ...NAMES.map((name) => `lua/policies/${name}/${name}.yaml`),
  ];
  expect(coverage.files).toMatchObject(files.sort().map((file) => ({ file, missed: [] })));
});

test('each says what it matches and what it cannot see, and has a severity, a category and a remedy', async () => {
  const { policies, packs } = await cliJson(['policies']);
  const documents = await load(`${ROOT}lua/policies`);
  expect(documents).toMatchObject(
    NAMES.map((name) => ({
      metadata: { name },
      spec: {
        description: expect.stringMatching(/^[A-Z].*\.\n\n.*(?:cannot|does not)\s+see/s),
        remediation: expect.stringMatching(/\.\s*$/),
        severity: expect.any(String),
        category: expect.stringMatching(/^(?:security|reliability|health|unused|upgrade)$/),
      },
    })),
  );
  expect(policies.length).toBeGreaterThanOrEqual(70);
  expect(packs.find(({ name }: any) => name === 'recommended').policies.length).toBeGreaterThanOrEqual(30);
  const readingSecrets = policies.filter((it: any) => [...it.kinds, ...it.lookupKinds].includes('Secret'));
  expect(readingSecrets.map(({ name }: any) => name)).toEqual(['unused-secrets', 'unused-service-accounts']);
});

test('deploy/ grants every kind that they can list, also those that a test server does not serve, and no Secrets', async () => {
  const { policies } = await cliJson(['policies']);
  const role = parseAllDocuments(readFileSync(`${ROOT}deploy/base/worker-rbac.yaml`, 'utf8'))
    .map((it) => it.toJS())
    .find(({ kind, metadata }) => kind === 'ClusterRole' && metadata.name === 'moonsieve-reader');
  const granted = role.rules.flatMap(({ apiGroups: [group], resources }: any) =>
    resources.map((resource: string) => (group ? `${group}/${resource}` : resource)),
  );
  // Files may hold these kinds, but no API server lists them.
  const isUnlisted = (kind: string) => /^(?:audit|authentication|authorization)\.k8s\.io\/|\/FlowControl$/.test(kind);
  const toResource = (kind: string) =>
    `${kind
      .toLowerCase()
      .replace(/(?<=[^aeiou])y$/, 'ie')
      .replace(/(?<=sh?)$/, 'e')}s`;
  const kinds = new Set<string>(policies.flatMap((it: any) => [...it.kinds, ...it.lookupKinds]));
  const needed = [...kinds]
    .filter((kind) => kind !== 'Secret' && !isUnlisted(kind))
    .map(toResource)
    .map((it) => it.replace(/eventbuses$/, 'eventbus'));
  expect(new Set(granted)).toEqual(new Set(needed));
});

test('check finds nothing in any of them, and tries them all', async () => {
  expect(await cliJson(['check', ...NAMES])).toMatchObject({
    code: 0,
    policies: NAMES.length,
    findings: [],
    untried: [],
  });
});

test('the manual lists exactly the policies of each pack', () => {
  const manual = readFileSync(`${ROOT}docs/policies.md`, 'utf8');
  const packs = listPacks();
  const listed = manual.split(/^##+ /m).flatMap((section) => {
    const [heading = '', ...paragraphs] = section.trim().split('\n\n');
    const names = Array.from(paragraphs.at(-1)?.matchAll(/`([a-z-]+)`/g) ?? [], ([, name]) => name as string);
    const pack = heading.replaceAll('`', '');
    const included = pack === 'pod-security-restricted' ? (packs.get('pod-security-baseline')?.policies ?? []) : [];
    if (packs.has(pack)) expect(new Set([...names, ...included])).toEqual(new Set(packs.get(pack)?.policies));
    return packs.has(pack) || heading === 'In no pack' ? names : [];
  });
  expect(new Set(listed)).toEqual(new Set(NAMES));
  expect(manual).toContain(`comes with ${NAMES.length} policies`);
});

test('a name stands for a policy in select, in test and in a test file, from any folder', async () => {
  const own = 'policy: mutable-image-tags\ncases:\n  - {name: untagged, objects: [pod.json], matches: [{name: web}]}';
  const cwd = tempDir({ 'pod.json': POD, 'own.test.yaml': own });
  const { results } = await cliJson(['select', 'mutable-image-tags', '--from', 'pod.json'], { cwd });
  expect(results).toMatchObject([{ name: 'mutable-image-tags', matches: [{ name: 'web' }] }]);
  expect(await cliJson(['test', 'own.test.yaml', 'failed-jobs'], { cwd })).toMatchObject({ code: 0, passed: 3 });
});

test('a file of that name wins, and the error for a missing file suggests a name', async () => {
  const cwd = tempDir({ 'pod.json': POD, 'failed-jobs': 'version: v1\nkind: Pod' });
  const { results } = await cliJson(['select', 'failed-jobs', '--from', 'pod.json'], { cwd });
  expect(results).toMatchObject([{ matches: [{ kind: 'Pod' }] }]);
  const { code, stderr } = await cli(['select', 'failed-job', '--from', 'pod.json'], { cwd });
  expect(code).toBe(2);
  expect(stderr).toContain('failed-job: cannot be read');
  expect(stderr).toContain('Did you mean failed-jobs');
});

test('the unused- policies need no workload when they would call nothing unused', async () => {
  const ownerReferences = [{ kind: 'Database', name: 'db' }];
  const items = [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'argocd-cm' } },
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', ownerReferences } },
  ];
  const stdin = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  expect(await cliJson(['select', 'unused-configmaps', 'unused-claims', '--from', '-'], { stdin })).toMatchObject({
    code: 0,
    results: [{ matches: [] }, { matches: [] }],
  });
});

test("a helper's error gives the value that it refuses, unless that is a Secret's", async () => {
  const cwd = tempDir({ 'p.lua': 'function evaluate() require("moonsieve").time(base64Decode(obj.data.ends)) end' });
  const findError = async (kind: string) => {
    const data = { ends: Buffer.from('2027-03-01').toString('base64') };
    const stdin = JSON.stringify({ apiVersion: 'v1', kind, metadata: { name: 'licence' }, data });
    const { results } = await cliJson(['select', 'p.lua', '--kind', `v1/${kind}`, '--from', '-'], { cwd, stdin });
    return results[0].errors[0].message;
  };
  expect(await findError('ConfigMap')).toMatch(/^"2027-03-01" is not an RFC 3339 time/);
  expect(await findError('Secret')).toMatch(/^"\[masked\]" is not an RFC 3339 time/);
});

test('they all complete on a real API server, where a workload without Pods keeps what it names', async () => {
  // The policies read every namespace, so the cluster must hold no objects of other test files.
  const cluster = await startCluster();
  onTestFinished(() => cluster.stop());
  const namespace = await cluster.namespace();
  const labels = { app: 'idle' };
  for (const name of ['kept', 'forgotten']) {
    await cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name } });
    await cluster.apply({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { namespace, name },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
  }
  const volumes = [
    { name: 'a', projected: { sources: [{ configMap: { name: 'kept' } }] } },
    { name: 'b', persistentVolumeClaim: { claimName: 'kept' } },
  ];
  await cluster.apply({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { namespace, name: 'idle' },
    spec: {
      replicas: 0,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { volumes, containers: [{ name: 'app', image: 'nginx' }] } },
    },
  });
  const { code, results } = await cliJson(['select', ...NAMES, '--kubeconfig', cluster.kubeconfig()]);
  expect(code).toBe(0);
  const found = results.flatMap(({ name, matches }: any) =>
    matches.filter((it: any) => it.namespace === namespace).map((it: any) => `${name} ${it.name}`),
  );
  expect(found).toEqual([
    'automounted-tokens idle',
    'default-capabilities idle',
    'default-service-accounts idle',
    'mismatched-instance-labels idle',
    'missing-limits idle',
    'missing-liveness-probes idle',
    'missing-network-policies idle',
    'missing-priority-classes idle',
    'missing-readiness-probes idle',
    'missing-requests idle',
    'missing-run-as-non-root idle',
    'missing-seccomp-profiles idle',
    'mutable-image-tags idle',
    'privilege-escalations idle',
    'root-containers idle',
    'unhardened-containers idle',
    'unrestricted-capabilities idle',
    'unused-claims forgotten',
    'unused-configmaps forgotten',
    'writable-root-filesystems idle',
  ]);
});
