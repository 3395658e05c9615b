import { expect, test } from 'vitest';
import type { Result } from '../../src/client/index.ts';
import { evaluate } from '../../src/tester/index.ts';
import { cliJson } from '../support/cli.ts';
import { startFleet, stateIs } from '../support/fleet.ts';
import { folderOf } from '../support/tester.ts';

const HEALTH = 'return {status = obj.data.state == "on" and "Healthy" or "Degraded", message = obj.data.note}';

test.each([
  ['a script', { evaluate: stateIs('on') }, [{ name: 'a', message: 'größe' }]],
  [
    'a health script for any version',
    { version: undefined, health: HEALTH },
    [
      { name: 'a', message: 'größe', health: 'Healthy' },
      { name: 'b', message: 'yes', health: 'Degraded' },
    ],
  ],
])('for %s, a test, evaluate, a live run and a queued job give one result', async (_, fields, matches) => {
  const { put, selection, worker, client, kubeconfig } = await startFleet();
  const [objects] = await Promise.all([
    Promise.all([
      put('a', { state: 'on', note: 'größe' }, { tier: 'web' }),
      put('b', { state: 'off', note: 'yes' }, { tier: 'web' }),
      put('c', { state: 'on' }),
    ]),
    worker(),
  ]);
  const policy = selection('p', { ...fields, labelFilters: [{ key: 'tier', operation: 'Has' }] });
  const cwd = folderOf({
    'p.yaml': policy,
    'objects.yaml': objects,
    'p.test.yaml': { policy: 'p.yaml', cases: [{ name: 'all', objects: ['objects.yaml'], matches }] },
  });

  const [tested, live, ...others] = await Promise.all([
    cliJson(['test'], { cwd }),
    cliJson(['select', 'p.yaml', '--kubeconfig', kubeconfig], { cwd }),
    client.select(policy, { cluster: 'prod' }),
    evaluate(policy, objects),
  ]);
  const [first, ...rest] = [tested.cases[0].result, live.results[0], ...others].map((result: Result) => ({
    ...result,
    cluster: undefined,
  }));
  expect(tested).toMatchObject({ code: 0, passed: 1 });
  expect(first).toMatchObject({ matches, hash: expect.any(String), resultHash: expect.any(String) });
  expect(rest).toEqual([first, first, first]);
});
