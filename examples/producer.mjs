// Runs select-job.json with BullMQ alone. The same calls work from its libraries for other languages.
//   MOONSIEVE_REDIS=redis://127.0.0.1:6379 node examples/producer.mjs
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { Queue } from 'bullmq';

const payload = JSON.parse(readFileSync(new URL('select-job.json', import.meta.url), 'utf8'));
const queue = new Queue('select', { connection: { url: process.env.MOONSIEVE_REDIS }, prefix: '{moonsieve}' });

// A new QueueEvents can miss the end of a quick job, so read the job itself.
let job = await queue.add('select', payload);
while (!job.finishedOn) job = await setTimeout(100).then(() => queue.getJob(job.id));
await queue.close();

const result = job.returnvalue;
if (!result) throw new Error(job.failedReason);
console.log(JSON.stringify(result, null, 2));
// A run that fails is a completed job too.
process.exitCode = result.status === 'Provisioned' ? 0 : 1;
