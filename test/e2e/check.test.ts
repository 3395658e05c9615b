import { describe, expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { tempDir } from '../support/temp.ts';

const POD = '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "status": {"phase": "Running"}}';
const returning = (value: string) => `function evaluate()\n  return {message = ${value}}\nend`;

test.each([
  ['an error', 'ojb.kind', ['p.lua'], 1, /^p\.lua:2: error: unknown global "ojb"/],
  [
    'a warning',
    'obj.status.phase',
    ['--kind', 'v1/Pod', '--from', '-'],
    0,
    /^p\.lua:2: warning: fails if the Pod has no status/,
  ],
  ['a script of no kind', 'obj.metadata.nmae', [], 0, /^p\.lua:2: warning: the object has no field.*needs --kind/s],
  ['no fixtures', 'obj.status.phase', [], 0, /^No fixtures reached these scripts.*\n {2}p\.lua:1/],
])('%s is printed with its place', async (_, value, args, code, stdout) => {
  const ran = await cli(['check', ...args], { cwd: tempDir({ 'p.lua': returning(value) }), stdin: POD });
  expect(ran).toEqual({ code, stdout: expect.stringMatching(stdout), stderr: '' });
});

test.each([
  [[], /no policies in \./],
  [['gone.yaml'], /gone\.yaml: cannot be read/],
])('nothing to check in %j exits 2', async (args, message) => {
  const ran = await cli(['check', ...args], { cwd: tempDir({ 'pod.json': POD }) });
  expect(ran).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
});

describe('with --cluster', () => {
  const kubeconfig = cluster.kubeconfig({ live: {}, stranger: { token: 'not-a-token' } });
  const checkOn = (context: string, selector: object, value: string) =>
    cli(['check', '--cluster', context, '--kubeconfig', kubeconfig], {
      cwd: tempDir({ 'p.yaml': JSON.stringify({ ...selector, evaluate: returning(value) }) }),
    });

  test('a field that a built-in kind lacks is an error', async () => {
    expect(await checkOn('live', { group: 'apps', kind: 'Deployment' }, 'obj.spec.replica')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(
        'p.yaml:1: error: Deployment has no field spec.replica: did you mean "replicas"?',
      ),
    });
  });

  test('a kind that the cluster does not serve is an error, unless it is optional', async () => {
    const selector = { group: 'monitoring.coreos.com', kind: 'ServiceMonitr' };
    expect(await checkOn('live', selector, 'true')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(
        'p.yaml:1: error: the cluster does not serve monitoring.coreos.com ServiceMonitr',
      ),
    });
    expect(await checkOn('live', { ...selector, optional: true }, 'true')).toMatchObject({ code: 0 });
  });

  test('a field that only the built-in schemas have is a warning', async () => {
    // The cluster prefers autoscaling/v2, and the field is in autoscaling/v1.
    const selector = { group: 'autoscaling', kind: 'HorizontalPodAutoscaler' };
    expect(await checkOn('live', selector, 'obj.spec.targetCPUUtilizationPercentage')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/warning: .* on this cluster, though Kubernetes 1\.\d+ has it/),
    });
  });

  test("a custom resource is checked against its CRD's schema", async () => {
    const { group, crd } = await cluster.defineKind('Widget');
    const values = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    const spec = { type: 'object', properties: { size: { type: 'integer' }, values } };
    const schema = { openAPIV3Schema: { type: 'object', properties: { spec } } };
    await cluster.patch(crd, { spec: { versions: [{ name: 'v1', served: true, storage: true, schema }] } });
    await eventually(async () =>
      expect(JSON.stringify(await cluster.request('GET', `/openapi/v3/apis/${group}/v1`))).toContain('"size"'),
    );
    const { code, stdout } = await checkOn('live', { group, kind: 'Widget' }, 'obj.spec.values.any or obj.spec.sise');
    expect([code, stdout.match(/error: .*/g)]).toEqual([
      1,
      ['error: Widget has no field spec.sise: did you mean "size"?'],
    ]);
  });

  test('a kind that is not served, and is optional, is named', async () => {
    expect(
      await checkOn('live', { group: 'absent.test', kind: 'Widget', optional: true }, 'obj.spec.size'),
    ).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/These kinds have no schema.*\n {2}absent\.test Widget/),
    });
  });

  test.each(['stranger', 'absent'])(
    'the context %s cannot be read, which is a failure without a report',
    async (context) => {
      const { code, stdout, stderr } = await checkOn(context, { kind: 'Pod' }, 'obj.kind');
      expect([code === 0, stdout, stderr]).toEqual([false, '', expect.stringContaining(`cluster ${context}: `)]);
    },
  );
});
