import { Redis } from 'ioredis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { completed, isWrite, repeated, startActions } from '../../support/actions.ts';
import { eventually } from '../../support/eventually.ts';

const GENERATED = { generateName: 'job-' };

describe('an Action takes effect once', () => {
  test('through a second submit, a clean-up, a removed cluster and a worker that only reads', async () => {
    const { client, run, create, writes, first, worker } = await startActions({ keepRemovedMs: 1 });
    const result = await run(create(GENERATED));
    expect(await run(create(GENERATED))).toEqual(repeated(result));
    await client.remove('x');
    await eventually(async () => (await client.status()).length === 0);
    expect(await run(create(GENERATED))).toEqual(repeated(result));
    await client.removeCluster('prod');
    await first?.close();
    await worker();
    expect(await run(create(GENERATED))).toEqual(repeated(result));
    expect(writes()).toEqual(['POST']);
  });

  test('an edit is refused once it has run, and forgetting it leaves no key and lets it run again', async () => {
    const { client, run, create, names, redis } = await startActions({ keepRemovedMs: 1 });
    const raw = new Redis(redis.url);
    onTestFinished(() => raw.disconnect());
    expect((await run(create({ name: 'Not A Name' }))).reason).toBe('Rejected');
    await run(create({ name: 'a' }));
    expect(await run(create({ name: 'b' }))).toMatchObject({
      reason: 'Conflict',
      failureMessage: expect.stringContaining('--forget'),
    });
    await client.remove('x');
    await eventually(async () => (await client.status()).length === 0);
    expect(await raw.keys('*:store:act*')).toHaveLength(3);
    await client.remove('x', { forget: true });
    expect(await raw.keys('*:store:act*')).toEqual([]);
    await run(create({ name: 'b' }));
    expect(await names()).toEqual(['a', 'b']);
  });

  test('a refused Delete does not lie in wait for the object', async () => {
    const { client, run, named, put, create, proxy, names, resultWhen } = await startActions();
    expect((await run(named('Delete'))).reason).toBe('NotFound');
    await put('a');
    // This one is retried after the same backoff, which shows that the time for a retry has passed.
    proxy.on(isWrite, { status: 401, times: 2 });
    await client.submit({ ...create({ name: 'b' }), metadata: { name: 'y' } });
    await resultWhen('y', ({ status }) => status === 'Provisioned');
    expect(await client.status('x')).toMatchObject([{ reason: 'NotFound', attempts: 1 }]);
    expect(await names()).toEqual(['a', 'b']);
  });

  test('a worker that only reads sends nothing, says why, and leaves the Action to one that may write', async () => {
    const { run, create, proxy, first, worker, resultWhen, writes } = await startActions({ allowWrites: false });
    const result = await run(create());
    expect([result.reason, completed(result), proxy.requests()]).toEqual([
      'WritesDisabled',
      'False CreateResourceFailed',
      [],
    ]);
    await first?.close();
    await worker({ allowWrites: true });
    await resultWhen('x', ({ status }) => status === 'Provisioned');
    expect(writes()).toEqual(['POST']);
  });
});

describe('when the answer to a write is lost', () => {
  test('the object is asked, and the write is not sent again', async () => {
    const { client, create, named, template, put, proxy, writes } = await startActions();
    await Promise.all([put('a'), put('b'), put('c')]);
    proxy.on(isWrite, { cut: 'drop' });
    const documents = [
      create(GENERATED),
      named('Update', { template: template() }),
      named('Patch', { name: 'b', patch: 'data: {a: b}' }),
      named('Delete', { name: 'c' }),
    ].map((it, index) => ({ ...it, metadata: { name: `case-${index}` } }));
    const results = await client.submit(documents, { wait: true });
    expect(results.map(completed)).toEqual(documents.map(() => 'True ActionDone'));
    expect(results[0]?.result).toMatchObject({ metadata: { name: expect.stringMatching(/^job-/) } });
    expect(writes()).toEqual(['POST', 'PUT', 'PATCH', 'DELETE']);
  });

  test("someone else's object of that name is not taken for ours", async () => {
    const { run, create, put, proxy, writes } = await startActions();
    proxy.on(isWrite, { status: 502, times: 1 });
    expect(await run(create())).toMatchObject({ status: 'Failed', reason: 'OutcomeUnknown' });
    await put('a', { key: 'value' });
    expect([completed(await run(create())), writes()]).toEqual(['Unknown OutcomeUnknown', ['POST']]);
  });

  test('a Delete that never arrived is finished, but never on a successor of the object', async () => {
    const { client, run, named, put, drop, proxy, names, resultWhen } = await startActions();
    await Promise.all([put('a'), put('b')]);
    const background = { deleteOptions: { propagationPolicy: 'Background' } };
    proxy.on(isWrite, { status: 502, times: 1 });
    expect((await run(named('Delete', {}, background))).reason).toBe('OutcomeUnknown');
    await resultWhen('x', ({ status }) => status === 'Provisioned');

    const refusing = proxy.on(isWrite, { status: 502 });
    await run({ ...named('Delete', { name: 'b' }, background), metadata: { name: 'y' } });
    await drop('b');
    await put('b');
    refusing.release();
    await resultWhen('y', ({ status }) => status === 'Provisioned');
    expect([await names(), (await client.status('y'))[0]?.result]).toEqual([['b'], undefined]);
  });
});
