import { destination, pino } from 'pino';
import { MoonsieveError, messageOf } from '../model/errors.ts';
import type { Logger } from './settings.ts';

const REPEAT_LOG_MS = 10_000;

export function createLogger(level = 'info'): Logger {
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino({ level, formatters, timestamp: pino.stdTimeFunctions.isoTime }, destination({ fd: 2, sync: true }));
}

/** An outage makes each connection report the same fault several times a second. */
export function errorLog(logger: Logger): (error: unknown, fields?: object) => void {
  let last = { message: '', time: 0 };
  return (error, fields) => {
    const message = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    if (message === last.message && performance.now() - last.time < REPEAT_LOG_MS) return;
    last = { message, time: performance.now() };
    logger.error({ ...fields, ...(error instanceof MoonsieveError && { reason: error.reason }) }, message);
  };
}
