// Runs select-job.json with BullMQ alone. The same calls work from its libraries for other languages.
//   MOONSIEVE_REDIS=redis://127.0.0.1:6379 node examples/producer.mjs
import { readFileSync } from 'node:fs';
import { Queue, QueueEvents } from 'bullmq';

const payload = JSON.parse(readFileSync(new URL('select-job.json', import.meta.url), 'utf8'));
const options = { connection: { url: process.env.MOONSIEVE_REDIS }, prefix: '{moonsieve}' };
const [queue, events] = [new Queue('select', options), new QueueEvents('select', options)];

const job = await queue.add('select', payload);
const result = await job.waitUntilFinished(events);
console.log(JSON.stringify(result, null, 2));
// A run that fails is a completed job too.
process.exitCode = result.status === 'Provisioned' ? 0 : 1;
await Promise.all([queue.close(), events.close()]);
