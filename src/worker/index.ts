export type { WorkerOptions } from './settings.ts';
export { startWorker, type Worker } from './worker.ts';
