import { parentPort, workerData } from 'node:worker_threads';
import { runWatchdog } from '../src/sandbox/watchdog.ts';

parentPort?.postMessage('watching');
runWatchdog(workerData);
