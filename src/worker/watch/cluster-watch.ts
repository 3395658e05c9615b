import { forwardAbort } from '../../async/cancellation.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { describeError } from '../../model/errors.ts';
import { confirmResults, MIN_OVERDUE_MS } from '../../store/overdue.ts';
import type { FinishedRun } from '../../store/runs.ts';
import { readTargetStates, type TargetState } from '../../store/target-state.ts';
import { type Assignment, type ParsedAssignment, parseAssignments } from '../jobs/assignments.ts';
import type { JobContext } from '../jobs/context.ts';
import { saveResults } from '../jobs/finished-runs.ts';
import { ChangeJudge } from './change-judge.ts';
import type { Confirmer } from './confirmer.ts';
import { Evaluator, requireWatchableLists } from './evaluator.ts';
import { NewKindDetector } from './new-kinds.ts';
import { SharedWatches } from './shared-watch.ts';
import { type WatchAccess, WatchedSelection } from './watched-selection.ts';

/** One watched definition that this worker has taken on. */
interface Member {
  assignment: Assignment;
  /** This is absent if the definition cannot be run, and only its failure is kept. */
  selection?: WatchedSelection;
  stop: () => void;
}

/** The watched definitions of one cluster. It starts and stops each by itself, and leaves the others undisturbed. */
export class ClusterWatch {
  /** A member has found that Redis no longer agrees with it, so the assignments must be read again. */
  isOutdated = false;
  readonly #context: JobContext;
  readonly #cluster: string;
  readonly #confirmer: Confirmer;
  readonly #onError: (error: unknown) => void;
  readonly #members = new Map<string, Member>();
  readonly #accessByUser = new Map<string | undefined, WatchAccess>();
  readonly #running = new Set<Promise<void>>();

  /** `onError` is called if a selection cannot go on, as when Redis is down. */
  constructor(context: JobContext, cluster: string, confirmer: Confirmer, onError: (error: unknown) => void) {
    this.#context = context;
    this.#cluster = cluster;
    this.#confirmer = confirmer;
    this.#onError = onError;
  }

  /** Makes these the definitions that are watched. All of them fail if `workersLost` is too high. */
  async update(assignments: readonly Assignment[], workersLost: number): Promise<void> {
    const { db, signal } = this.#context;
    const wanted = new Map(assignments.map(({ target }) => [target.definition, target.desired]));
    for (const [id, { assignment }] of this.#members) {
      if (wanted.get(id)?.generation !== assignment.target.desired.generation) this.#remove(id);
    }
    const submitted = assignments.filter(({ target, coverage }) => {
      const known = this.#members.get(target.definition)?.assignment;
      return known?.target.desired.request !== target.desired.request || known.coverage?.hash !== coverage?.hash;
    });
    if (submitted.length === 0) return;

    const { runnables, failed } = parseAssignments(submitted, await db.token(), workersLost);
    const ids = runnables.map(({ assignment }) => assignment.target);
    const stored = new Map((await readTargetStates(db, ids)).map((target) => [target.definition, target]));
    signal.throwIfAborted();
    // They start in one turn of the event loop, and so share their lists.
    for (const parsed of runnables) this.#submit(parsed, stored.get(parsed.assignment.target.definition));
    await this.#keepFailures(submitted, failed);
  }

  /** Stops every member, and returns when none can save any more. Before a hand-over it confirms them one last time. */
  async stop({ isHandOver = false } = {}): Promise<void> {
    const { db } = this.#context;
    const selections = [...this.#members.values()].flatMap(({ selection }) => selection ?? []);
    const confirm = (): Promise<unknown> =>
      confirmResults(
        db,
        selections.flatMap((selection) => selection.getHandOverConfirmation(db.now()) ?? []),
      );
    for (const id of this.#members.keys()) this.#remove(id);
    await Promise.all(this.#running);
    if (isHandOver) await confirm();
  }

  #remove(id: string): void {
    this.#members.get(id)?.stop();
    this.#members.delete(id);
  }

  #forget(member: Member): void {
    const id = member.assignment.target.definition;
    if (this.#members.get(id) !== member) return;
    this.#remove(id);
    this.isOutdated = true;
  }

  #submit(parsed: ParsedAssignment, stored: TargetState | undefined): void {
    const { assignment, definition } = parsed;
    const existing = this.#members.get(assignment.target.definition);
    if (existing?.selection && existing.assignment.record.hash === assignment.record.hash) {
      existing.assignment = assignment;
      existing.selection.resubmit(parsed);
      return;
    }
    this.#remove(assignment.target.definition);
    const controller = new AbortController();
    const context = { ...this.#context, signal: controller.signal };
    const selection = new WatchedSelection(context, this.#getAccess(definition.impersonate), parsed, stored);
    const stopForwarding = forwardAbort(this.#context.signal, (reason) => controller.abort(reason));
    const stopConfirming = this.#confirmer.add(selection);
    function stop(): void {
      stopConfirming();
      stopForwarding();
      controller.abort();
    }
    const member = { assignment, selection, stop };
    this.#members.set(assignment.target.definition, member);
    const running = selection
      .run(() => this.#reportIfHealthy())
      .then(
        () => this.#forget(member),
        (error) => (controller.signal.aborted ? undefined : this.#onError(error)),
      )
      .finally(() => this.#running.delete(running));
    this.#running.add(running);
  }

  /** Saves the failures of definitions that cannot be run, and confirms them for as long as they stand. */
  async #keepFailures(assignments: readonly Assignment[], failed: readonly FinishedRun[]): Promise<void> {
    if (failed.length === 0) return;
    const saved = await saveResults(this.#context, failed, performance.now());
    for (const run of failed) {
      this.#remove(run.target.definition);
      const [target, assignment] = [saved.get(run), assignments.find((it) => it.target === run.target)];
      this.isOutdated ||= !target;
      if (!target || !assignment) continue;
      const stop = this.#confirmer.add({
        getConfirmation: (now) => ({ target, overdueAt: now + MIN_OVERDUE_MS }),
        onUnconfirmed: () => this.#forget(member),
      });
      const member: Member = { assignment, stop };
      this.#members.set(target.definition, member);
    }
  }

  /** The job has shown that it does not kill its worker once every selection has run. */
  async #reportIfHealthy(): Promise<void> {
    if ([...this.#members.values()].every(({ selection }) => selection?.hasRun ?? true))
      await this.#context.onHealthy();
  }

  /** Two users must never share a list or a watch. */
  #getAccess(user: string | undefined): WatchAccess {
    const known = this.#accessByUser.get(user);
    if (known) return known;
    const [context, cluster] = [this.#context, this.#cluster];
    const api = context.clusters.connect(parseClusterId(cluster), user);
    const access = {
      watches: new SharedWatches(api, (error) => context.onWarning(cluster, `a watch ended: ${describeError(error)}`)),
      newKinds: new NewKindDetector(api, context.signal),
      stalls: this.#confirmer.stalls,
      changeJudge: new ChangeJudge(context, cluster),
      evaluator: new Evaluator(context, cluster, api),
      probingEvaluator: new Evaluator(context, cluster, requireWatchableLists(api)),
    };
    this.#accessByUser.set(user, access);
    return access;
  }
}
