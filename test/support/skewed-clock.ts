import { pathToFileURL } from 'node:url';
import { tempFile } from './temp.ts';

export const HOUR_MS = 3_600_000;

/** Returns the environment in which a child process' `Date` runs `ms` ahead, or behind if that is negative. */
export function skewClock(ms: number): Record<string, string> {
  const script = `
    const RealDate = Date;
    const now = () => RealDate.now() + ${ms};
    globalThis.Date = new Proxy(RealDate, {
      construct: (target, args, subclass) => Reflect.construct(target, args.length > 0 ? args : [now()], subclass),
      get: (target, name) => (name === 'now' ? now : target[name]),
    });`;
  return { NODE_OPTIONS: `--import=${pathToFileURL(tempFile('skew.mjs', script))}` };
}
