import { setMaxListeners } from 'node:events';
import { availableParallelism } from 'node:os';
import { forwardAbort, untilAborted } from '../async/cancellation.ts';
import { toFailure, toResultIdentity } from '../model/build-result.ts';
import { type ClusterRef, formatClusterId } from '../model/cluster.ts';
import type { Definition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Labels } from '../model/labels.ts';
import { DEFAULT_LIMITS, type Limits } from '../model/limits.ts';
import type { KubeObject } from '../model/object.ts';
import type { Script } from '../model/origin.ts';
import type { Outcome } from '../model/result.ts';
import type { SelectionSpec } from '../model/selection.ts';
import type { Source } from '../model/source.ts';
import { SandboxPool } from '../sandbox/pool.ts';
import { toProcessOptions } from '../sandbox/process.ts';
import { previewAction } from './action-preview.ts';
import { type ChangeTracker, judgesEachObject, type ObjectChange } from './change-tracker.ts';
import { NO_LABELS_WARNING, readsClusterLabels } from './cluster-facts.ts';
import { type CompileCheck, createCompileCheck } from './compile-check.ts';
import { createEvaluation, type Evaluation, toEvaluation } from './evaluation.ts';
import { type ScriptOrRule, toBreachFault, toRunFailure, toScriptFailure } from './faults.ts';
import { type ChangeEffect, judgeChanges } from './judge-changes.ts';
import type { ListRead } from './lists.ts';
import { type EngineCall, runInSandbox } from './sandbox-call.ts';
import { type FinishedSelection, runSelections } from './select.ts';
import { createSelectionState, failSelection, type SelectionState } from './selection-state.ts';
import { SlowScripts } from './slow-scripts.ts';
import type { ScriptFault } from './tasks.ts';
import type { ScriptOutline, TraceOptions } from './traces.ts';
import { runTransform, type TransformedObject, type TransformOptions } from './transform.ts';

export interface EngineOptions {
  limits?: Partial<Limits>;
  /** The most sandbox processes at once. By default there is one for each core, from 2 to 4. */
  processes?: number;
}

export interface SelectOptions {
  /** Scripts see this time. By default it is that of the call. */
  now?: Date;
  /** Scripts see this in `ms.cluster`. Without it, `evaluate` gives them its cluster's id and no labels. */
  cluster?: { name: string; labels: Labels };
  signal?: AbortSignal;
  /** This is called for each page, with the number of objects in it. */
  onProgress?: (objects: number) => void;
  /** This is called, perhaps many times, while the call waits for a slow script. The caller may start other work then. */
  onSlow?: () => void;
  /** `index` says which of the call's definitions, specs or trackers printed. */
  onPrint?: (index: number, text: string) => void;
  /** Adds `listed` and `selected` to each outcome that completes. */
  keepListed?: boolean;
  /** Reports what each run of a script did. The time that this takes counts against the script's limit. */
  trace?: TraceOptions;
}

export interface EvaluationOptions extends SelectOptions {
  /** Adds `track` to each evaluation, for a caller that will watch its lists. */
  trackChanges?: boolean;
  /**
   * This is called once for each definition, as soon as its own evaluation is complete, and never after `signal` has
   * aborted. Definitions that finish together are reported in one turn of the event loop, so they can be saved together.
   */
  onEvaluation?: (index: number, evaluation: Evaluation) => void;
  /** When the signal at a definition's index aborts, that definition alone stops running, and fails as Cancelled. */
  abandonSignals?: readonly (AbortSignal | undefined)[];
}

export interface ChangeOptions extends Omit<SelectOptions, 'keepListed'> {
  /** This is called once for each tracker, as soon as its own effect is known, and never after `signal` has aborted. */
  onEffect?: (index: number, effect: ChangeEffect) => void;
}

export type { ChangeEffect };

function toScriptError(fault: ScriptFault, code: ScriptOrRule): MoonsieveError {
  const { message, ...place } = toScriptFailure(fault, code);
  return new MoonsieveError(fault.reason, message, place);
}

/** Runs policies over a Source. It starts nothing until it is used, and when idle it keeps no program alive. */
export class Engine {
  readonly limits: Readonly<Limits>;
  readonly #pool: SandboxPool;
  readonly #slowScripts = new SlowScripts();
  readonly #findCompileFault: CompileCheck;

  constructor({ limits = {}, processes = Math.min(Math.max(availableParallelism(), 2), 4) }: EngineOptions = {}) {
    const given = Object.entries(limits).filter(([, value]) => value !== undefined);
    this.limits = { ...DEFAULT_LIMITS, ...Object.fromEntries(given) };
    this.#pool = new SandboxPool({ processes, ...toProcessOptions(this.limits) });
    this.#findCompileFault = createCompileCheck(this.#pool, this.limits);
  }

  /** Starts a sandbox process now, so that its start-up overlaps the caller's. */
  warm(): void {
    this.#pool.warm();
  }

  /**
   * Runs definitions on the objects of `source`, and returns one evaluation for each, in order. This is the one way from
   * definitions to Results: `select`, `test`, the library and the worker all call it, so they cannot disagree.
   * The definitions that only read share their lists. An Action on matches is previewed, and writes nothing.
   * A failure becomes a Failed result, so this rejects only when `signal` aborts, with its reason.
   */
  async evaluate(
    definitions: readonly Definition[],
    cluster: ClusterRef,
    source: Source,
    options: EvaluationOptions = {},
  ): Promise<Evaluation[]> {
    const { now = new Date(), keepListed = false, trackChanges = false, onPrint } = options;
    const shared = { ...options, now, cluster: options.cluster ?? { name: formatClusterId(cluster), labels: {} } };
    const evaluations: Evaluation[] = [];
    const report = (index: number, evaluation: Evaluation): void => {
      evaluations[index] = evaluation;
      options.onEvaluation?.(index, evaluation);
    };
    const indexes = new Map<SelectionState, number>();
    for (const [index, { spec, writes }] of definitions.entries()) {
      if (writes) continue;
      const namesListed = keepListed || (trackChanges && judgesEachObject(spec));
      const selection = createSelectionState(spec, namesListed, onPrint?.bind(undefined, index));
      selection.isTracked = trackChanges;
      if (!options.cluster && readsClusterLabels(spec)) selection.warnings.add(NO_LABELS_WARNING);
      selection.abandoned = options.abandonSignals?.[index];
      indexes.set(selection, index);
    }
    await this.#runSelections([...indexes.keys()], source, shared, (finished) => {
      const index = indexes.get(finished.selection) as number;
      const identity = toResultIdentity(definitions[index] as Definition, cluster);
      report(index, toEvaluation(identity, finished, this.limits, trackChanges));
    });
    for (const [index, definition] of definitions.entries()) {
      if (!definition.writes) continue;
      const own: SelectOptions = { ...shared, onPrint: onPrint && ((_, text) => onPrint(index, text)) };
      const outcome = await previewAction(this, definition, source, own);
      options.signal?.throwIfAborted();
      report(index, createEvaluation(toResultIdentity(definition, cluster), outcome));
    }
    return evaluations;
  }

  /**
   * Judges the changed objects of one list for each tracker, and returns the effect on each one's result, in order. It is
   * given no Source, so it can read no other list. Every tracker's evaluation must have `list` among its `lists`.
   */
  judgeChanges(
    trackers: readonly ChangeTracker[],
    list: ListRead,
    changes: readonly ObjectChange[],
    options: ChangeOptions = {},
  ): Promise<ChangeEffect[]> {
    return this.#call(options, (call) => judgeChanges(trackers, list, changes, call, options));
  }

  /**
   * Runs bare specs, and returns one outcome for each, in order. This is for a caller that needs matches as a step of its
   * own work, such as a write or a snapshot. To get a Result, use `evaluate`. It rejects only when `signal` aborts.
   */
  async select(specs: readonly SelectionSpec[], source: Source, options: SelectOptions = {}): Promise<Outcome[]> {
    const { keepListed = false, onPrint } = options;
    const selections = specs.map((spec, at) => createSelectionState(spec, keepListed, onPrint?.bind(undefined, at)));
    return (await this.#runSelections(selections, source, options)).map(({ outcome }) => outcome);
  }

  /** Throws LuaError, CelError or LimitExceeded, at the user's file and line, if a script or rule cannot be run. */
  async check(spec: SelectionSpec, more?: readonly Script[]): Promise<void> {
    const found = await this.#findCompileFault(spec, more);
    if (found) throw toScriptError(found.fault, found.code);
  }

  /** Compiles a script, and runs none of it. Throws as `check` does. */
  async outline(script: Script): Promise<ScriptOutline> {
    await this.check({ resourceSelectors: [] }, [script]);
    const call = { pool: this.#pool, signal: new AbortController().signal };
    const ending = await runInSandbox(call, { type: 'outline', limits: this.limits, lua: script.lua });
    if ('breach' in ending) throw toScriptError(toBreachFault(ending.breach, this.limits, 'aggregateTimeMs'), script);
    if ('fault' in ending.reply) throw toScriptError(ending.reply.fault, script);
    return ending.reply;
  }

  /** Runs a script's `transform` on one object. Throws LuaError or LimitExceeded, at the user's file and line. */
  async transform(script: Script, object: KubeObject, options: TransformOptions): Promise<TransformedObject> {
    await this.check({ resourceSelectors: [] }, [script]);
    return runTransform({ pool: this.#pool, limits: this.limits }, script, object, options);
  }

  /** Ends the sandbox processes. Selections that still need one fail as Cancelled. */
  close(): Promise<void> {
    return this.#pool.close();
  }

  /** Gives `work` a signal of its own, and rejects as soon as the caller's signal aborts. */
  async #call<T>(options: EvaluationOptions & ChangeOptions, work: (call: EngineCall) => Promise<T>): Promise<T> {
    const { now = new Date(), onProgress, onSlow, onEvaluation, onEffect, trace, cluster } = options;
    options.signal?.throwIfAborted();
    const controller = new AbortController();
    const { signal } = controller;
    // One call makes many requests at once, so many listeners are no sign of a leak.
    setMaxListeners(0, signal);
    const stopForwarding = forwardAbort(options.signal, (reason) => controller.abort(reason));
    try {
      const shared = { pool: this.#pool, limits: this.limits, slowScripts: this.#slowScripts };
      const reportsEarly = Boolean(onEvaluation ?? onEffect);
      const call = { ...shared, now: now.getTime(), signal, reportsEarly, onProgress, onSlow, trace, cluster };
      return await untilAborted(work(call), signal);
    } finally {
      stopForwarding();
    }
  }

  #runSelections(
    selections: SelectionState[],
    source: Source,
    options: SelectOptions,
    onFinished?: (finished: FinishedSelection) => void,
  ): Promise<FinishedSelection[]> {
    return this.#call(options, (call) => {
      // The scripts are compiled while the first pages are fetched.
      for (const selection of selections) selection.compiled = this.#failUnlessCompiled(selection);
      if (selections.length > 0) this.warm();
      return runSelections(selections, source, call, options.keepListed ?? false, onFinished);
    });
  }

  async #failUnlessCompiled(selection: SelectionState): Promise<void> {
    const failure = await this.#findCompileFault(selection.spec).then(
      (found) => found && toRunFailure(found.fault, found.code),
      toFailure,
    );
    if (failure) failSelection(selection, failure);
  }
}
