// The floors that a worker is compared with. They run in a process of their own, one call for each message.
import { on } from 'node:events';
import { Agent, get } from 'node:https';
import { createInterface } from 'node:readline';
import { Queue, Worker } from 'bullmq';

const agent = new Agent({ keepAlive: true });

const request = ({ server, ca, token }, path) =>
  new Promise((resolve, reject) => {
    get(server + path, { agent, ca, headers: { authorization: `Bearer ${token}` } }, resolve).on('error', reject);
  });

const calls = {
  /** Lists every Pod in pages of 500, and parses each page. */
  async list(access) {
    const started = performance.now();
    let [count, next] = [0, ''];
    do {
      const response = await request(access, `/api/v1/pods?limit=500&continue=${encodeURIComponent(next)}`);
      const page = JSON.parse(Buffer.concat(await response.toArray()).toString());
      count += page.items.length;
      next = page.metadata.continue;
    } while (next);
    return { count, ms: performance.now() - started };
  },

  /** Sends the time at which each change to a Pod arrives. */
  async watch(access, resourceVersion) {
    const response = await request(access, `/api/v1/pods?watch=1&resourceVersion=${resourceVersion}`);
    createInterface({ input: response }).on('line', (line) => {
      process.send({ changed: JSON.parse(line).object.metadata.name, at: performance.timeOrigin + performance.now() });
    });
    return {};
  },

  /** Runs jobs that do nothing, at concurrency 50. Adding them is not timed. */
  async jobs(url, count) {
    const options = { connection: { url }, prefix: '{bare}' };
    const queue = new Queue('nothing', options);
    await queue.addBulk(Array.from({ length: count }, () => ({ name: 'job', opts: { removeOnComplete: true } })));
    const worker = new Worker('nothing', async () => {}, { ...options, concurrency: 50, autorun: false });
    await worker.waitUntilReady();
    const started = performance.now();
    let left = count;
    await new Promise((resolve, reject) =>
      worker
        .on('completed', () => --left || resolve())
        .run()
        .catch(reject),
    );
    const ms = performance.now() - started;
    await Promise.all([worker.close(), queue.close()]);
    return { perSecond: (count / ms) * 1000 };
  },
};

process.on('disconnect', () => process.exit());
for await (const [[name, ...args]] of on(process, 'message')) process.send({ reply: await calls[name](...args) });
