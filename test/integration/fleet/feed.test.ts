import { expect, test } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { brief, startFleet, stateIs } from '../../support/fleet.ts';

const onProd = { clusters: ['prod'], wait: true };

test('the feed resumes after a cursor, follows, and ends when the client closes', async () => {
  const { client, put, drop, selection, worker, feed } = await startFleet();
  await Promise.all([put('a', { state: 'on' }), put('b', { state: 'on', note: 'old' }), worker()]);
  const submit = () => client.submit(selection('x', { evaluate: stateIs('on') }), onProd);
  await submit();
  const [first] = await feed();

  const events = client.events({ since: first?.cursor })[Symbol.asyncIterator]();
  const next = events.next();
  await Promise.all([drop('a'), put('b', { state: 'on', note: 'new' }), put('c', { state: 'on' })]);
  const [result] = await submit();
  const { value } = await next;
  expect(brief(value)).toBe('Changed +c -a ~b');
  expect(value).toMatchObject({
    name: 'x',
    cluster: { name: 'prod' },
    resultHash: result?.resultHash,
    changed: [{ message: 'new' }],
  });

  const last = events.next();
  await client.close();
  expect(await last).toEqual({ done: true });
});

test('retention is bounded, and a cursor from before it is refused', async () => {
  const { client, put, selection, worker, feed } = await startFleet();
  await worker({ keepEvents: 2 });
  const grow = async (name: string) => {
    await put(name);
    await client.submit(selection('x'), onProd);
  };
  await grow('a');
  const [first] = await feed();
  for (const name of 'bcd') await grow(name);
  await eventually(async () => expect((await feed()).map(brief)).toEqual(['Changed +c', 'Changed +d']));
  const resume = (since?: string) => client.events({ since })[Symbol.asyncIterator]().next();
  await expect(resume(first?.cursor)).rejects.toMatchObject({ reason: 'CursorExpired' });
  await expect(resume('yesterday')).rejects.toMatchObject({ reason: 'Invalid' });
});
