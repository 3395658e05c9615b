import { destination, pino } from 'pino';
import { describeError, MoonsieveError } from '../model/errors.ts';
import { escapeJson, shorten } from '../model/text.ts';

// The worker and the controller log through this file, by default as JSON lines on stderr.

type LogMethod = (fields: object, message: string) => void;

/** The methods of a pino logger that moonsieve uses. */
export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}

const REPEAT_LOG_MS = 10_000;

export function createLogger(level = 'info'): Logger {
  const formatters = { level: (label: string) => ({ level: label }) };
  const options = { level, formatters, timestamp: pino.stdTimeFunctions.isoTime, hooks: { streamWrite: escapeJson } };
  return pino(options, destination({ fd: 2, sync: true }));
}

/** Sends Node's own warnings to the log. Node would print them as plain text among the JSON lines. */
export function logProcessWarnings(logger: Logger): void {
  process.removeAllListeners('warning').on('warning', ({ name, message }) => logger.warn({ warning: name }, message));
}

/** Returns a logger that cuts long texts, since a message or a field may quote a user's input of any size. */
export function truncateLongFields(logger: Logger): Logger {
  const wrap =
    (level: keyof Logger): Logger['info'] =>
    (fields, message) => {
      const entries = Object.entries(fields).map(([key, value]) => [
        key,
        typeof value === 'string' ? shorten(value) : value,
      ]);
      logger[level](Object.fromEntries(entries), shorten(message));
    };
  return { debug: wrap('debug'), info: wrap('info'), warn: wrap('warn'), error: wrap('error') };
}

/**
 * Returns a function that logs an error, unless it has just logged the same one. During an outage each connection
 * reports the same fault several times a second.
 */
export function createErrorLog(logger: Logger): (error: unknown, fields?: object) => void {
  let last = { message: '', time: 0 };
  return (error, fields) => {
    const message = describeError(error instanceof AggregateError ? error.errors[0] : error);
    if (message === last.message && performance.now() - last.time < REPEAT_LOG_MS) return;
    last = { message, time: performance.now() };
    logger.error({ ...fields, ...(error instanceof MoonsieveError && { reason: error.reason }) }, message);
  };
}
