import { setTimeout as sleep } from 'node:timers/promises';
import { forwardAbort } from '../async/cancellation.ts';
import { asMoonsieveError, MoonsieveError } from '../model/errors.ts';
import type { ControllerLog } from './activity.ts';
import { LeaseLock, type LeaseLockOptions } from './lease-lock.ts';

// This file elects one leader among the controllers of a fleet. A leader that has not renewed its Lease for two thirds of
// the Lease's duration stops, and a standby waits for the whole of it, so one has stopped before the other starts.

// With a duration of 15 s, these give client-go's renew deadline of 10 s and its retry period of 2 s.
const RENEW_DEADLINE_SHARE = 2 / 3;
const RETRY_PERIOD_SHARE = 2 / 15;
const RELEASE_DEADLINE_MS = 3000;

/** Does the leader's work until `signal` aborts, and resolves once all of that work has ended. */
export type Lead = (signal: AbortSignal) => Promise<void>;

export interface Election {
  /** It goes by the clock and not by a timer, so it is already false for a process that wakes from a freeze. */
  isLeading(): boolean;
  /** Returns the reason if the Lease could not be read or written at the last attempt. */
  findFault(): string | undefined;
  /** Returns how long ago the last attempt on the Lease ended. */
  measureIdleMs(): number;
  /** Ends the leader's work, and releases the Lease. */
  close(): Promise<void>;
}

export interface ElectionOptions extends LeaseLockOptions {
  log: ControllerLog;
  lead: Lead;
}

export function createNotLeadingError(): MoonsieveError {
  return new MoonsieveError('Cancelled', 'this controller is no longer the leader');
}

/** Leads at once, for a controller that is known to be the only one. */
export function leadAlone(lead: Lead): Election {
  const term = new AbortController();
  void lead(term.signal);
  return {
    isLeading: () => !term.signal.aborted,
    findFault: () => undefined,
    measureIdleMs: () => 0,
    close: async () => term.abort(createNotLeadingError()),
  };
}

function explainLeaseFault(error: unknown, namespace: string): MoonsieveError {
  const { reason, message } = asMoonsieveError(error);
  const needs = `It needs get, create and update on Leases in the namespace ${namespace}: apply deploy/base again or set --namespace. A controller that runs alone can do with --leader-election off`;
  const advice = reason === 'Forbidden' || reason === 'NotFound' ? `. ${needs}` : '';
  return new MoonsieveError(reason, `the controller cannot take part in leader election: ${message}${advice}`);
}

/** Campaigns until it is closed. A leader that loses its Lease becomes a standby, and may lead again. */
export function startElection({ log, lead, ...options }: ElectionOptions): Election {
  const { durationMs, namespace } = options;
  const renewDeadlineMs = durationMs * RENEW_DEADLINE_SHARE;
  const closing = new AbortController();
  const lock = new LeaseLock(options);
  const fields = { lease: `${namespace}/${lock.ref.name}`, identity: lock.identity };
  let term: AbortController | undefined;
  let termEnded = Promise.resolve();
  let expiry: NodeJS.Timeout | undefined;
  let [validUntil, lastAttemptAt] = [0, performance.now()];
  let fault: string | undefined = 'the Lease has not been read yet';
  let knownLeader: string | undefined;

  function endTerm(cause: string): void {
    if (!term) return;
    const ended = term;
    term = undefined;
    clearTimeout(expiry);
    ended.abort(createNotLeadingError());
    log[closing.signal.aborted ? 'info' : 'warn']({ ...fields, cause }, 'stopped leading');
  }

  const expireTerm = (): void => endTerm('the Lease was not renewed in time');

  function isLeading(): boolean {
    if (performance.now() >= validUntil) expireTerm();
    return term !== undefined;
  }

  function beginOrExtendTerm(until: number): void {
    validUntil = until;
    clearTimeout(expiry);
    expiry = setTimeout(expireTerm, until - performance.now());
    if (term) return;
    term = new AbortController();
    log.info(fields, 'became leader');
    termEnded = lead(term.signal);
  }

  async function findHolder(deadlineMs: number): Promise<string> {
    const attempt = new AbortController();
    const giveUp = (): void => attempt.abort(new MoonsieveError('Timeout', 'the API server did not answer in time'));
    const timer = setTimeout(giveUp, deadlineMs);
    const stopForwarding = forwardAbort(closing.signal, (reason) => attempt.abort(reason));
    try {
      return await lock.tryAcquireOrRenew(attempt.signal);
    } finally {
      clearTimeout(timer);
      stopForwarding();
    }
  }

  async function campaign(): Promise<void> {
    const wasLeading = isLeading();
    // Work that was decided in one term must not be finished in the next.
    if (!wasLeading) await termEnded;
    // A standby counts from when it sees this renewal, which is later than now.
    const until = performance.now() + renewDeadlineMs;
    // A leader gives up on a request in time for a second attempt.
    const holder = await findHolder(wasLeading ? renewDeadlineMs / 2 : renewDeadlineMs);
    fault = undefined;
    if (holder !== lock.identity) {
      endTerm('another controller holds the Lease');
      if (holder !== knownLeader) log.info({ ...fields, leader: holder }, 'standing by');
    } else if (wasLeading === isLeading() && performance.now() < until && !closing.signal.aborted) {
      beginOrExtendTerm(until);
    }
    knownLeader = holder;
  }

  async function run(): Promise<void> {
    while (!closing.signal.aborted) {
      await campaign().catch((thrown: unknown) => {
        const error = explainLeaseFault(thrown, namespace);
        if (error.message !== fault && !closing.signal.aborted) log.error(error);
        fault = error.message;
      });
      lastAttemptAt = performance.now();
      await sleep(durationMs * RETRY_PERIOD_SHARE, undefined, { signal: closing.signal }).catch(() => {});
    }
  }

  void run();
  return {
    isLeading,
    findFault: () => fault,
    measureIdleMs: () => performance.now() - lastAttemptAt,
    async close() {
      if (closing.signal.aborted) return;
      closing.abort();
      endTerm('the controller is stopping');
      await lock.release(AbortSignal.timeout(RELEASE_DEADLINE_MS)).catch((error: unknown) => {
        const cause = asMoonsieveError(error).message;
        if (knownLeader === lock.identity)
          log.warn({ ...fields, cause }, 'the Lease was not released, and will expire');
      });
    },
  };
}
