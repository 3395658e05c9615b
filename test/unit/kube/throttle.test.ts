import { setImmediate as settle } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createThrottle } from '../../../src/kube/throttle.ts';
import type { HttpReply } from '../../../src/kube/transport.ts';

test('a request that is aborted while it waits fails at once, is never sent, and takes no slot', async () => {
  const throttle = createThrottle();
  const finishers = new Map<string, (reply: HttpReply) => void>();
  const send = (name: string, signal = new AbortController().signal) =>
    throttle.run('list pods', Date.now(), signal, () => new Promise((resolve) => finishers.set(name, resolve)));
  for (let index = 0; index < 16; index++) void send(`running-${index}`);
  const controller = new AbortController();
  const aborted = send('aborted', controller.signal);
  void send('second');
  void send('third');

  controller.abort(new Error('stopped'));
  await expect(aborted).rejects.toThrow('stopped');
  await settle();
  expect(finishers.size).toBe(16);
  finishers.get('running-0')?.({ status: 200, response: { headers: {} } } as HttpReply);
  await settle();
  expect([...finishers.keys()].slice(16)).toEqual(['second']);
});

test.each(['32', '60'])('a Retry-After of %s holds a request back, though its deadline has come', async (seconds) => {
  const [throttle, controller] = [createThrottle(), new AbortController()];
  let sent = 0;
  const send = () =>
    throttle.run('list pods', Date.now(), controller.signal, async () => {
      sent++;
      return { status: 429, response: { headers: { 'retry-after': seconds } } } as HttpReply;
    });
  await send();
  const held = send().catch((error: Error) => error.name);
  await settle();
  controller.abort();
  expect([await held, sent]).toEqual(['AbortError', 1]);
});
