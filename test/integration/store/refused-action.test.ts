import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { mapConcurrently } from '../../../src/async/concurrency.ts';
import { startActions } from '../../support/actions.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { namesOf } from '../../support/fleet.ts';

test('an Action whose every write is refused sends each row to Redis a few times, and leaves no record', async () => {
  const { run, matching, put, namespace, redis, worker, client } = await startActions(false);
  const account = await cluster.serviceAccount();
  await account.grant({ resources: ['configmaps'], namespace });
  await mapConcurrently([...Array(320).keys()], 8, (index) => put(`cm-${index}`));
  await worker({ allowWrites: true, kubeconfig: cluster.kubeconfig({ prod: { token: account.token } }) });
  const raw = new Redis(redis.url);
  onTestFinished(() => raw.disconnect());
  const monitor = await raw.monitor();
  onTestFinished(() => monitor.disconnect());
  const timesSent = new Map<string, number>();
  monitor.on('monitor', (_time, [command, key, ...fields]: string[]) => {
    if (command !== 'HSET' || !key?.includes(':store:action:')) return;
    for (const field of fields.filter((it) => /^\d+$/.test(it))) timesSent.set(field, (timesSent.get(field) ?? 0) + 1);
  });

  const result = await run(matching('Delete'));
  expect([result.reason, result.result?.items?.length]).toEqual(['Forbidden', 320]);
  await eventually(() => timesSent.size === 320);
  expect(Math.max(...timesSent.values())).toBe(3);
  expect(await raw.keys('*:store:act*')).toEqual([]);

  await account.grant({ resources: ['configmaps'], verbs: ['delete'], namespace });
  const done = await run(matching('Delete'));
  expect(done.status).toBe('Provisioned');
  const [summary] = await client.summaries('x');
  expect([summary?.outcomeCounts, summary?.matchCount, summary?.result]).toEqual([{ Succeeded: 320 }, 320, undefined]);
  expect(await raw.hstrlen('{moonsieve}:store:target:Action/x:prod', 'result')).toBeLessThan(1000);
  const page = await client.matches('x', { cluster: 'prod', limit: 300 });
  const rest = await client.matches('x', { cluster: 'prod', cursor: page.next });
  expect([page.summary.matchCount, rest.next]).toEqual([320, undefined]);
  expect(namesOf([...page.matches!, ...rest.matches!])).toEqual(namesOf(done.matches));
});
