import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { forwardAbort } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { HttpReply } from './transport.ts';

const MAX_IN_FLIGHT = 16;
const MAX_PAUSE_MS = 300_000;
const DEFAULT_PAUSE_MS = 1000;
/**
 * How long pauses may hold a request past its deadline. API Priority and Fairness asks for up to 32 s at a time, and
 * two such pauses fit in this however short the request timeout is.
 */
const MAX_OVERRUN_MS = 70_000;

/** Limits the requests in flight to one cluster, and pauses those for which its API server has sent Retry-After. */
export interface Throttle {
  /**
   * Runs `work` once any pause on `topic` is over and a slot is free. A topic is one kind of request by one identity,
   * such as `list pods`. Throws Unavailable if the pause would end over `MAX_OVERRUN_MS` after `deadline`, which is in
   * epoch milliseconds.
   */
  run(topic: string, deadline: number, signal: AbortSignal, work: () => Promise<HttpReply>): Promise<HttpReply>;
}

/** Returns how long the server has asked the client to wait, or undefined if it has not. */
export function readRetryAfterMs({ status, response }: HttpReply): number | undefined {
  const header = response.headers['retry-after'];
  if (status !== 429 && (status < 500 || header === undefined)) return undefined;
  // A date is by the server's clock, which may differ from this machine's.
  const serverNow = Date.parse(response.headers.date ?? '') || Date.now();
  const ms = /^[\d.]+$/.test(header ?? '') ? Number(header) * 1000 : Date.parse(header ?? '') - serverNow;
  return Number.isNaN(ms) ? DEFAULT_PAUSE_MS : Math.min(ms, MAX_PAUSE_MS);
}

export function createThrottle(): Throttle {
  const pausedUntil = new Map<string, number>();
  const limit = pLimit(MAX_IN_FLIGHT);

  /** p-limit cannot cancel a queued call, so an aborted one rejects at once and is skipped when its turn comes. */
  function runInTurn(signal: AbortSignal, work: () => Promise<HttpReply>): Promise<HttpReply> {
    return new Promise((resolve, reject) => {
      const stopForwarding = forwardAbort(signal, reject);
      limit(() => {
        // From here on `work` handles an abort, since only it knows whether the request has been sent.
        stopForwarding();
        signal.throwIfAborted();
        return work();
      }).then(resolve, reject);
    });
  }

  /** The answer to a request that was already in flight can lengthen a pause, so its end is read again after a sleep. */
  async function waitOutPause(topic: string, deadline: number, signal: AbortSignal): Promise<void> {
    for (let until = pausedUntil.get(topic) ?? 0; until > Date.now(); until = pausedUntil.get(topic) ?? 0) {
      if (until > deadline + MAX_OVERRUN_MS) {
        const message = `the API server asked for a long pause before the next request to ${topic}: it is shedding load`;
        throw new MoonsieveError('Unavailable', message);
      }
      await sleep(Math.max(0, until - Date.now()), undefined, { signal });
    }
    pausedUntil.delete(topic);
  }

  return {
    async run(topic, deadline, signal, work) {
      if (pausedUntil.has(topic)) await waitOutPause(topic, deadline, signal);
      return runInTurn(signal, async () => {
        const reply = await work();
        const pauseMs = readRetryAfterMs(reply);
        if (pauseMs !== undefined) pausedUntil.set(topic, Math.max(pausedUntil.get(topic) ?? 0, Date.now() + pauseMs));
        return reply;
      });
    },
  };
}
