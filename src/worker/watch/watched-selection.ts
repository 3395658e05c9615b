import { forwardAbort, MAX_TIMER_MS } from '../../async/cancellation.ts';
import type { ChangeTracker } from '../../engine/change-tracker.ts';
import type { ListRead } from '../../engine/lists.ts';
import type { Definition } from '../../model/definition.ts';
import type { Reason } from '../../model/errors.ts';
import type { Result } from '../../model/result.ts';
import type { TargetState } from '../../store/target-state.ts';
import type { Target } from '../../store/targets.ts';
import { type ParsedAssignment, toStoredDefinitions } from '../jobs/assignments.ts';
import type { JobContext } from '../jobs/context.ts';
import type { ChangeJudge } from './change-judge.ts';
import type { Confirmable, Confirmation } from './confirmer.ts';
import type { Evaluator } from './evaluator.ts';
import { computeGraceMs, computeHandOverGraceMs, isBroken, type Lag } from './lag.ts';
import type { NewKindDetector } from './new-kinds.ts';
import type { SharedWatches } from './shared-watch.ts';
import type { StallDetector } from './stalls.ts';
import { StoredResult } from './stored-result.ts';
import type { Subscription } from './subscription.ts';

// A watched selection runs by itself, so that no other can delay or restart it. It goes from one session to the next. A
// session begins with an evaluation from new lists, and then saves a new result after each change to those lists.

/** What the selections that impersonate one user on one cluster share. */
export interface WatchAccess {
  watches: SharedWatches;
  newKinds: NewKindDetector;
  stalls: StallDetector;
  changeJudge: ChangeJudge;
  evaluator: Evaluator;
  /** This one tries each watch, or a selection that may list but not watch would keep looking healthy. */
  probingEvaluator: Evaluator;
}

type SessionEndReason =
  /** The definition was submitted again. */
  | 'Submitted'
  /** The interval has passed, or it is time to retry after a failure. */
  | 'IntervalDue'
  /** Redis no longer has the result that was saved last, or refused a new one. */
  | 'ResultOverwritten'
  /** The API server no longer has the history that a watch needs. */
  | 'WatchExpired'
  /** The API server refused a watch, or could not be reached for too long. */
  | 'WatchFailed'
  /** The cluster has begun to serve an optional kind. */
  | 'KindInstalled'
  /** An object has changed, and cannot be judged by itself. */
  | 'ObjectsChanged';

/** A change to an object can cure these failures. Any other failure waits for its retry. */
const CURABLE_BY_CHANGE: Reason[] = ['LuaError', 'CelError', 'LimitExceeded'];
const DEBOUNCE_MS = 100;
/** Without this, a watch that always expires at once would become a storm of lists. */
const MIN_SESSION_MS = 1000;
/** The evaluations that changes cause take at most one part in this many of the time. */
const EVALUATION_SPACING = 10;
const BROKEN_WATCH_CHECK_MS = 500;

function waitsForRetry(result: Result | undefined): boolean {
  return result?.reason !== undefined && !CURABLE_BY_CHANGE.includes(result.reason);
}

export class WatchedSelection implements Confirmable {
  /** Whether this worker has come through an evaluation of it. */
  hasRun = false;
  readonly #context: JobContext;
  readonly #access: WatchAccess;
  readonly #stored: StoredResult;
  #parsed: ParsedAssignment;
  #subscriptions: Subscription[] = [];
  /** This is present while a changed object can be judged by itself. */
  #tracker?: ChangeTracker;
  #isSubmitted = true;
  #needsProbe: boolean;
  // The times are by `performance.now()`.
  #session = { token: 0, started: 0, evaluationMs: 0 };
  /** When the first change arrived that the saved result does not reflect. */
  #behindSince?: number;
  #changesWaitUntil = 0;
  #judgingWaitsUntil = 0;
  #hasNewKind = false;
  #stopWaitingForKinds = (): void => {};
  #wake = (): void => {};

  /** The selection stops when the context's signal aborts. `target` is what Redis holds for it now. */
  constructor(context: JobContext, access: WatchAccess, parsed: ParsedAssignment, target: TargetState | undefined) {
    this.#context = context;
    this.#access = access;
    this.#parsed = parsed;
    this.#stored = new StoredResult(context, parsed.assignment.target, target);
    this.#needsProbe = waitsForRetry(this.#stored.result);
  }

  /** Keeps the result current. Returns if Redis shows that the definition has been edited or removed. */
  async run(onEvaluated: () => Promise<void>): Promise<void> {
    const { signal } = this.#context;
    const stopForwarding = forwardAbort(signal, () => this.#wake());
    try {
      for (;;) {
        signal.throwIfAborted();
        const { reason, waitMs } = this.#findSessionEnd();
        if (waitMs > 0) {
          await this.#followChanges(waitMs);
          continue;
        }
        if (!this.#stored.target) await this.#stored.reload();
        if (!this.#stored.target) return;
        await this.#startSession(reason);
        await onEvaluated();
      }
    } finally {
      stopForwarding();
      this.#stopWaitingForKinds();
      this.#subscribe([]);
    }
  }

  /** Asks for a new run of the same version of the definition, whose interval, labels or Exceptions may differ. */
  resubmit(parsed: ParsedAssignment): void {
    this.#parsed = parsed;
    this.#isSubmitted = true;
    this.#wake();
  }

  getConfirmation(now: number, compute = computeGraceMs): Confirmation | undefined {
    const { target, result, isOwn } = this.#stored;
    if (!target || !result || !(isOwn || result.reason)) return undefined;
    // A failure does not pass for a current answer, so it holds for as long as it is being retried.
    return { target, overdueAt: Math.round(now + compute(this.#measureLag(result.reason !== undefined))) };
  }

  /** Returns the last confirmation, which leaves the next worker time for its first evaluation. */
  getHandOverConfirmation(now: number): Confirmation | undefined {
    return this.getConfirmation(now, computeHandOverGraceMs);
  }

  async onUnconfirmed(target: Target): Promise<void> {
    await this.#stored.check(target);
    this.#wake();
  }

  #measureLag(isExcused = false): Lag {
    const { started, evaluationMs } = this.#session;
    const { watches, stalls } = this.#access;
    const now = performance.now();
    const interruptions = this.#subscriptions.map((it) => watches.getInterruptionTime(it) ?? now);
    const interruptedAt = stalls.findEarliestTime(interruptions.reduce((a, b) => Math.min(a, b), now));
    const behindSince = stalls.findEarliestTime(this.#behindSince ?? now);
    return {
      behindMs: isExcused ? 0 : now - Math.max(behindSince, started),
      interruptedMs: isExcused ? 0 : now - Math.max(interruptedAt, started),
      evaluationMs,
      intervalMs: this.#parsed.assignment.record.intervalMs,
    };
  }

  /** Returns the first reason that there will be to list again, as things stand. */
  #findSessionEnd(): { reason: SessionEndReason; waitMs: number } {
    if (this.#isSubmitted) return { reason: 'Submitted', waitMs: 0 };
    const now = performance.now();
    const { target } = this.#stored;
    const restartMs = this.#session.started + MIN_SESSION_MS - now;
    if (!target) return { reason: 'ResultOverwritten', waitMs: restartMs };
    const end = this.#subscriptions.find((it) => it.end)?.end;
    if (end) return { reason: end, waitMs: restartMs };
    if (this.#hasNewKind) return { reason: 'KindInstalled', waitMs: restartMs };
    const dueMs = (target.state?.due ?? 0) - this.#context.db.now();
    if (!this.#tracker && this.#behindSince !== undefined) {
      const waitMs = Math.max(this.#behindSince + DEBOUNCE_MS, this.#changesWaitUntil) - now;
      if (waitMs < dueMs) return { reason: 'ObjectsChanged', waitMs };
    }
    return { reason: 'IntervalDue', waitMs: dueMs };
  }

  async #startSession(reason: SessionEndReason): Promise<void> {
    const { signal, onWatchSessionEnd } = this.#context;
    const { cluster } = this.#parsed.assignment.target;
    if (this.hasRun) onWatchSessionEnd(cluster, reason);
    const hadFailed = this.hasRun && this.#stored.result?.reason !== undefined;
    this.#isSubmitted = false;
    this.#hasNewKind = false;
    this.#stopWaitingForKinds();
    this.#needsProbe ||= this.#subscriptions.some(({ end }) => end === 'WatchFailed');
    const [parsed, evaluator] = [this.#parsed, this.#access[this.#needsProbe ? 'probingEvaluator' : 'evaluator']];
    const [definition] = toStoredDefinitions([parsed]) as [Definition];
    const { evaluation, token, started } = await evaluator.evaluate(definition, signal);
    signal.throwIfAborted();
    const evaluationMs = performance.now() - started;
    const reread = this.#stored.isOwn && reason !== 'ObjectsChanged';
    await this.#stored.save(parsed.assignment, evaluation, token, started, { reread });

    const { result, undatedAnswer } = this.#stored;
    this.hasRun = true;
    this.#session = { token, started, evaluationMs };
    if (reason === 'ObjectsChanged') {
      this.#changesWaitUntil = started + Math.max(MIN_SESSION_MS, evaluationMs * EVALUATION_SPACING);
    }
    this.#needsProbe &&= !result || waitsForRetry(result);
    this.#tracker = undatedAnswer && evaluation.track?.(undatedAnswer);
    this.#subscribe(waitsForRetry(result) ? [] : evaluation.lists);
    this.#stopWaitingForKinds = this.#access.newKinds.waitFor(evaluation.unservedTypes ?? [], () => {
      this.#hasNewKind = true;
      this.#wake();
    });
    this.#noteCaughtUp(started);
    if (hadFailed && this.#tracker) onWatchSessionEnd(cluster, 'SelectionRecovered');
  }

  /** Follows exactly these lists from now on. A watch that is still needed stays open. */
  #subscribe(lists: readonly ListRead[]): void {
    const { watches } = this.#access;
    const unused = new Set(this.#subscriptions);
    const onNews = (): void => {
      this.#behindSince ??= performance.now();
      this.#wake();
    };
    this.#subscriptions = lists.map((list) => {
      for (const it of unused) if (it.continueFrom(list) && unused.delete(it)) return it;
      return watches.subscribe(list, onNews);
    });
    for (const subscription of unused) watches.unsubscribe(subscription);
  }

  /** The saved result now reflects everything that arrived before `time`. */
  #noteCaughtUp(time: number): void {
    this.#behindSince = this.#subscriptions.some((it) => it.hasChanges || it.end) ? time : undefined;
  }

  /** Judges the changes that have arrived, or else waits up to `waitMs` for something to happen. */
  async #followChanges(waitMs: number): Promise<void> {
    const canJudge = this.#tracker && this.#stored.target && this.#subscriptions.some((it) => it.hasChanges);
    const pauseMs = this.#judgingWaitsUntil - performance.now();
    // A save would make the result look current, though the changes to one of its lists are missing.
    if (canJudge && pauseMs <= 0 && !isBroken(this.#measureLag())) return this.#judgeChanges();
    const checkMs = pauseMs > 0 ? pauseMs : BROKEN_WATCH_CHECK_MS;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, Math.ceil(Math.min(waitMs, canJudge ? checkMs : MAX_TIMER_MS)));
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  async #judgeChanges(): Promise<void> {
    const started = performance.now();
    const [{ assignment }, { signal }] = [this.#parsed, this.#context];
    for (const subscription of this.#subscriptions) {
      if (!this.#tracker || !subscription.hasChanges) continue;
      const changes = subscription.takeChanges();
      const effect = await this.#access.changeJudge.judge(this.#tracker, subscription.list, changes, signal);
      if (typeof effect === 'object') await this.#stored.save(assignment, effect, this.#session.token, started);
      if (effect === 'NeedsEvaluation' || this.#stored.result?.status !== 'Provisioned') this.#tracker = undefined;
    }
    const spentMs = Math.min(performance.now() - started, this.#session.evaluationMs);
    // One change to a looked-up object can cost as much as a full run, and is then spaced like one.
    if (this.#tracker?.dependents && (this.#tracker.runsWhole || spentMs > MIN_SESSION_MS)) {
      this.#judgingWaitsUntil = started + spentMs * EVALUATION_SPACING;
    }
    if (waitsForRetry(this.#stored.result)) this.#subscribe([]);
    if (this.#tracker || this.#stored.result?.reason) this.#noteCaughtUp(started);
  }
}
