import { expect, test } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { namesOf, startFleet } from '../../support/fleet.ts';

test('a custom resource of 9,000 nested arrays fails only the selections that collect it, and is named', async () => {
  const { client, namespace, workerProcess, resultWhen } = await startFleet({ contexts: () => ({ prod: {} }) });
  const { group, apiVersion, kind } = await cluster.defineKind('Tree');
  const create = (name: string, depth: number) =>
    cluster.request(
      'POST',
      `/apis/${apiVersion}/namespaces/${namespace}/trees`,
      Buffer.from(
        `{"apiVersion":"${apiVersion}","kind":"${kind}","metadata":{"name":"${name}"},"spec":{"value":${'['.repeat(depth)}${']'.repeat(depth)}}}`,
      ),
    );
  const define = (name: string, selector: object, spec: object = {}) => ({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Selection',
    metadata: { name },
    spec: { resourceSelectors: [{ group, version: 'v1', kind, namespace, ...selector }], ...spec },
  });
  const evaluate = 'function evaluate() return {matching = true, message = "saw " .. obj.metadata.name} end';
  const collecting = { collectResources: true };
  const named = { reason: 'LimitExceeded', failureMessage: expect.stringContaining(`${kind} ${namespace}/deep`) };
  await Promise.all([create('allowed', 998), workerProcess()]);
  const watched = [
    define('watched', { evaluate }, { watch: true }),
    define('watched-all', {}, { watch: true, ...collecting }),
  ];
  await client.submit(watched, { clusters: ['prod'], wait: true });

  await create('deep', 9000);
  const stored = [
    define('all', {}, collecting),
    define('one', { name: 'allowed' }, collecting),
    define('script', { evaluate }),
  ];
  const [all, one, script] = await client.submit(stored, { clusters: ['prod'], wait: true });
  expect([one, script].map((it) => namesOf(it?.matches))).toEqual([['allowed'], ['allowed', 'deep']]);
  expect(all).toMatchObject(named);
  expect(await client.select(define('once', {}, collecting), { cluster: 'prod' })).toMatchObject(named);
  const once = await client.select(define('once', { name: 'allowed' }, collecting), { cluster: 'prod' });
  expect(once.resultHash).toBe(one?.resultHash);
  expect(await resultWhen('watched', ({ matches }) => matches?.length === 2)).toMatchObject({ status: 'Provisioned' });
  expect(await resultWhen('watched-all', ({ reason }) => reason !== undefined)).toMatchObject(named);
});
