import { setTimeout as sleep } from 'node:timers/promises';
import { MoonsieveError } from '../model/errors.ts';
import { readStatus } from './object-failures.ts';
import type { HttpReply } from './transport.ts';

// This file finds out whether an API server is still starting. Until it has started, its discovery lacks some groups, and it
// refuses everyone whose roles it has not read yet. Neither may read as "no such kind" or as "not allowed".

const POLL_MS = 100;
const MAX_WAIT_MS = 10_000;
const REMEMBER_HIDDEN_MS = 600_000;

/** Matches the checks of /readyz that fail during start-up. Any other fault there says nothing of roles or of discovery. */
const START_UP_CHECK = /\[-\](autoregister-completion|informer-sync|poststarthook\/[\w/-]+) failed/;

/** Matches a refusal by the authorizer, and one by an admission plugin that has not filled its cache. */
const EARLY_REFUSAL = /forbidden: (User ".*" cannot |not yet ready to handle request)/;

/** Returns true for a 403 that an API server may have sent only because it is still starting. */
export function mayBeEarlyRefusal({ status, body }: HttpReply): boolean {
  return status === 403 && EARLY_REFUSAL.test(readStatus(body)?.message ?? '');
}

/** Throws Unavailable if the API server is still starting. One that refuses or lacks /readyz counts as started. */
export type StartUpCheck = (signal: AbortSignal) => Promise<void>;

/**
 * /readyz is itself refused until the server has read its ClusterRoles, so the check waits for that to pass. If it does not
 * pass, the cluster hides /readyz, and the checks that follow soon do not wait again.
 */
export function createStartUpCheck(
  getReadyz: (signal: AbortSignal) => Promise<HttpReply>,
  requestTimeoutMs: number,
): StartUpCheck {
  let hiddenUntil = 0;
  return async (signal) => {
    const began = performance.now();
    const deadline = began < hiddenUntil ? began : began + Math.min(requestTimeoutMs, MAX_WAIT_MS);
    let reply = await getReadyz(signal);
    while (mayBeEarlyRefusal(reply) && performance.now() < deadline) {
      await sleep(POLL_MS);
      reply = await getReadyz(signal);
    }
    hiddenUntil = mayBeEarlyRefusal(reply) ? performance.now() + REMEMBER_HIDDEN_MS : 0;
    const check = START_UP_CHECK.exec(reply.body.toString())?.[1];
    if (check) throw new MoonsieveError('Unavailable', `the API server is still starting: /readyz waits for ${check}`);
  };
}
