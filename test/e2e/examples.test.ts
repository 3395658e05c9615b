import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cli, ROOT, startCli, startNode } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { startFleet } from '../support/fleet.ts';
import { tempDir } from '../support/temp.ts';

const contexts = () => ({ 'prod-1': {}, 'prod-2': {} });

const claim = (namespace: string, name: string) =>
  cluster.apply({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { namespace, name, labels: { env: 'prod' } },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  });

test('the example controller labels the claims that are unbound, now and later', async () => {
  const { redis, namespace, client, worker } = await startFleet();
  const [bound, early] = await Promise.all([claim(namespace, 'bound'), claim(namespace, 'early')]);
  await cluster.patch(bound, { status: { phase: 'Bound' } }, 'status');
  await Promise.all([worker({ allowWrites: true }), client.addCluster('prod')]);
  const example = startNode(['examples/controller.mjs', namespace], { env: { MOONSIEVE_REDIS: redis.url } });
  const labelled = async (object: typeof bound) =>
    'example.com/seen-unbound' in (await cluster.get(object)).metadata.labels;
  await eventually(() => labelled(early));
  const late = await claim(namespace, 'late');
  await eventually(() => labelled(late));
  expect(await labelled(bound)).toBe(false);
  await eventually(async () => (await client.status()).every(({ status }) => status === 'Provisioned'));
  expect(await example.kill('SIGTERM')).toMatchObject({ code: 0, stderr: '' });
});

test('the example payload gives a result to a plain BullMQ producer', async () => {
  const { redis, worker } = await startFleet({ contexts });
  await worker();
  const { code, stdout } = await startNode(['examples/producer.mjs'], { env: { MOONSIEVE_REDIS: redis.url } }).exited;
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { matches: [{ name: 'default', message: 'Active' }] }]);
});

test("the README's commands for a live cluster and a fleet run as they are written", async () => {
  const { redis, namespace, kubeconfig } = await startFleet({ contexts });
  await claim(namespace, 'from-readme');
  const readme = readFileSync(`${ROOT}README.md`, 'utf8');
  const [, policy = ''] = /```yaml\n([^`]*)```/.exec(readme) ?? [];
  const [, script = ''] = /```sh\n(moonsieve select policy\.yaml[^`]*)```/.exec(readme) ?? [];
  const options = {
    cwd: tempDir({ 'policy.yaml': policy }),
    env: { KUBECONFIG: kubeconfig, MOONSIEVE_REDIS: redis.url },
  };
  const commands = [...script.matchAll(/^moonsieve ([^#\n]*)/gm)].map(([, line = '']) => line.trim().split(' '));
  expect(commands.map(([name]) => name)).toEqual(['select', 'worker', 'submit', 'events']);
  const found = expect.stringContaining('from-readme');
  for (const args of commands) {
    if (args.at(-1) === '&') startCli(args.slice(0, -1), options);
    else if (args.includes('--follow')) {
      const { output } = startCli(args, options);
      await eventually(() => expect(output.stdout).toEqual(found));
    } else expect(await cli(args, options)).toMatchObject({ code: 0, stdout: found });
  }
});
