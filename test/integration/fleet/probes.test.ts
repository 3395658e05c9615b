import { expect, test } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { SHORT_LOCK, SHORT_LOCK_MS, startFleet } from '../../support/fleet.ts';

const get = (port: number | undefined, route: string) => fetch(`http://127.0.0.1:${port}${route}`);

test("metrics count runs, errors and stale results, under labels that hold no user's names", async () => {
  const { client, put, selection, worker, proxy, isList } = await startFleet();
  const [{ port }] = await Promise.all([worker({ listen: { port: 0 } }), put('a'), put('b')]);
  const submit = () => client.submit(selection('my-policy'), { clusters: ['prod'], wait: true });
  await submit();
  proxy.on(isList, { status: 403 });
  await submit();
  const text = await (await get(port, '/metrics')).text();
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      'moonsieve_objects_total 2',
      'moonsieve_runs_total{queue="reconcile",status="Provisioned"} 1',
      'moonsieve_errors_total{reason="Forbidden"} 1',
      'moonsieve_run_duration_seconds_count{queue="reconcile"} 2',
      'moonsieve_queue_oldest_age_seconds{queue="select"} 0',
      'moonsieve_stale_results 1',
    ]),
  );
  expect(text).not.toMatch(/my-policy|"prod"/);
});

test('counters start at zero, so that their first increase is seen', async () => {
  const { worker } = await startFleet();
  const { port } = await worker({ listen: { port: 0 } });
  expect((await (await get(port, '/metrics')).text()).split('\n')).toEqual(
    expect.arrayContaining([
      'moonsieve_errors_total{reason="WorkerLost"} 0',
      'moonsieve_errors_total{reason="Forbidden"} 0',
      'moonsieve_runs_total{queue="watch",status="Failed"} 0',
      'moonsieve_run_duration_seconds_count{queue="write"} 0',
      'moonsieve_jobs_taken_over_total 0',
      'moonsieve_overdue_results 0',
      'moonsieve_redis_writable 1',
    ]),
  );
});

test("a dead worker's job is counted by the worker that finds it", async () => {
  const { client, selection, worker, workerProcess } = await startFleet();
  const doomed = await workerProcess(...SHORT_LOCK);
  await client.submit(selection('x', {}, { watch: true }), { clusters: ['prod'], wait: true });
  await doomed.kill();
  const { port } = await worker({ listen: { port: 0 }, lockDurationMs: SHORT_LOCK_MS });
  await eventually(async () =>
    expect(await (await get(port, '/metrics')).text()).toMatch(/^moonsieve_jobs_taken_over_total [1-9]/m),
  );
});

test('without Redis a worker is alive but not ready, and does not report empty queues', async () => {
  const { worker, redis } = await startFleet();
  const { port } = await worker({ listen: { port: 0 } });
  const statuses = () => Promise.all(['/healthz', '/readyz'].map(async (route) => (await get(port, route)).status));
  await eventually(async () => expect(await statuses()).toEqual([200, 200]));
  await redis.kill();
  expect(await statuses()).toEqual([200, 503]);
  const text = await (await get(port, '/metrics')).text();
  expect(text).toContain('moonsieve_redis_up 0');
  expect(text).not.toMatch(/^moonsieve_(queue|stale|overdue|pool|watched|redis_writable)/m);
  await redis.restart();
  await eventually(async () => expect(await statuses()).toEqual([200, 200]));
});

test('a Redis with too few replicas is named as the reason for not being ready', async () => {
  const { worker, openRedis } = await startFleet();
  const { port } = await worker({ listen: { port: 0 } });
  await openRedis().config('SET', 'min-replicas-to-write', '1');
  await eventually(async () => expect(await (await get(port, '/readyz')).text()).toContain('too few replicas'));
});

test('a port that is taken stops the worker from starting', async () => {
  const { worker } = await startFleet();
  const { port = 0 } = await worker({ listen: { port: 0 } });
  await expect(worker({ listen: { port } })).rejects.toThrow(`127.0.0.1:${port}`);
});
