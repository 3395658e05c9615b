import { setTimeout as sleep } from 'node:timers/promises';
import { untilAborted } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Reply } from './transport.ts';

const MAX_IN_FLIGHT = 16;
const MAX_PAUSE_MS = 300_000;
const DEFAULT_PAUSE_MS = 1000;

/** Keeps the load on one cluster within our own bound, and within what the server asks for. */
export interface Throttle {
  /** Runs `work` when it is its turn, and once any pause on `topic` is over. Fails if that would be after `latest`. */
  run(topic: string, latest: number, signal: AbortSignal, work: () => Promise<Reply>): Promise<Reply>;
}

/** How long the server asked us to stay away, or undefined if it did not. */
export function retryAfterMs({ status, response }: Reply): number | undefined {
  const header = response.headers['retry-after'];
  if (status !== 429 && (status < 500 || header === undefined)) return undefined;
  const ms = /^\d+$/.test(header ?? '') ? Number(header) * 1000 : Date.parse(header ?? '') - Date.now();
  return Number.isNaN(ms) ? DEFAULT_PAUSE_MS : Math.min(ms, MAX_PAUSE_MS);
}

export function createThrottle(): Throttle {
  const pausedUntil = new Map<string, number>();
  const waiting: (() => void)[] = [];
  let inFlight = 0;

  function release(): void {
    const next = waiting.shift();
    if (next) next();
    else inFlight--;
  }

  async function acquire(signal: AbortSignal): Promise<void> {
    if (inFlight < MAX_IN_FLIGHT) {
      inFlight++;
      return;
    }
    const turn = new Promise<void>((resolve) => waiting.push(resolve));
    await untilAborted(turn, signal).catch((error: unknown) => {
      void turn.then(release);
      throw error;
    });
  }

  return {
    async run(topic, latest, signal, work) {
      const until = pausedUntil.get(topic) ?? 0;
      if (until > latest) {
        const message = `the API server asked for a pause before the next request to ${topic}: it is shedding load`;
        throw new MoonsieveError('Unavailable', message);
      }
      if (until > Date.now()) await sleep(until - Date.now(), undefined, { signal });
      else pausedUntil.delete(topic);
      await acquire(signal);
      try {
        const reply = await work();
        const pause = retryAfterMs(reply);
        if (pause !== undefined) pausedUntil.set(topic, Date.now() + pause);
        return reply;
      } finally {
        release();
      }
    },
  };
}
