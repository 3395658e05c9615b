import { parentPort, workerData } from 'node:worker_threads';
import { watch } from '../src/sandbox/watchdog.ts';

parentPort?.postMessage('watching');
watch(workerData);
