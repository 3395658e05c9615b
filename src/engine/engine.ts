import { setMaxListeners } from 'node:events';
import { availableParallelism } from 'node:os';
import { MoonsieveError } from '../model/errors.ts';
import { DEFAULT_LIMITS, type Limits } from '../model/limits.ts';
import type { KubeObject } from '../model/object.ts';
import type { Script } from '../model/origin.ts';
import type { Outcome } from '../model/result.ts';
import type { SelectionSpec } from '../model/selection.ts';
import type { Source } from '../model/source.ts';
import { toFailure } from '../model/status.ts';
import { Pool } from '../sandbox/pool.ts';
import { toProcessOptions } from '../sandbox/process.ts';
import { type Checker, createChecker } from './check.ts';
import { breachFault, endedBy, toScriptFailure } from './faults.ts';
import { ask } from './run.ts';
import { selectAll } from './select.ts';
import { fail, type SelectionState, tallyOf } from './tally.ts';
import type { ScriptOutline, Tracing } from './traces.ts';
import { type Transformed, type TransformOptions, transform } from './transform.ts';

export interface EngineOptions {
  limits?: Partial<Limits>;
  /** The most sandbox processes at once. By default one for each core, from 2 to 4. */
  processes?: number;
}

export interface SelectOptions {
  /** The time that scripts see. By default, that of the call. */
  now?: Date;
  signal?: AbortSignal;
  /** Called for each page, with the number of objects in it. */
  onProgress?: (objects: number) => void;
  onPrint?: (specIndex: number, text: string) => void;
  /** Adds `listed` to each outcome that completes. */
  keepListed?: boolean;
  /** Reports what each run of a script did. The time that this takes counts against the script's limit. */
  trace?: Tracing;
}

/** Runs selections over a Source. It starts nothing until it is used, and when idle it keeps no program alive. */
export class Engine {
  readonly limits: Readonly<Limits>;
  readonly #pool: Pool;
  readonly #checker: Checker;

  constructor({ limits = {}, processes = Math.min(Math.max(availableParallelism(), 2), 4) }: EngineOptions = {}) {
    const given = Object.entries(limits).filter(([, value]) => value !== undefined);
    this.limits = { ...DEFAULT_LIMITS, ...Object.fromEntries(given) };
    this.#pool = new Pool({ processes, ...toProcessOptions(this.limits) });
    this.#checker = createChecker(this.#pool, this.limits);
  }

  /** Starts a sandbox process now, so that its start-up overlaps the caller's. */
  warm(): void {
    this.#pool.warm();
  }

  /** One outcome for each spec, in order. The specs share lists. Rejects only when `signal` aborts, with its reason. */
  async select(specs: readonly SelectionSpec[], source: Source, options: SelectOptions = {}): Promise<Outcome[]> {
    const { now = new Date(), signal, onProgress, onPrint, keepListed = false, trace } = options;
    signal?.throwIfAborted();
    const own = new AbortController();
    const abort = (): void => own.abort(signal?.reason);
    const aborted = new Promise<never>((_, reject) => {
      own.signal.addEventListener('abort', () => reject(own.signal.reason));
    });
    // A worker passes one signal to all of its jobs, and a call has many requests.
    setMaxListeners(0, own.signal, ...(signal ? [signal] : []));
    signal?.addEventListener('abort', abort);

    const tallies = specs.map((spec, index) => tallyOf(spec, keepListed, onPrint?.bind(undefined, index)));
    for (const tally of tallies) tally.checked = this.#admit(tally);
    if (specs.length > 0) this.warm();
    const run = {
      pool: this.#pool,
      limits: this.limits,
      source,
      now: now.getTime(),
      signal: own.signal,
      onProgress,
      trace,
    };
    try {
      return await Promise.race([aborted, selectAll(tallies, keepListed, run)]);
    } finally {
      signal?.removeEventListener('abort', abort);
    }
  }

  /** Throws LuaError, CelError or LimitExceeded, at the user's file and line, if a script or rule cannot be run. */
  async check(spec: SelectionSpec, more?: readonly Script[]): Promise<void> {
    const found = await this.#checker(spec, more);
    if (!found) return;
    const { message, ...place } = toScriptFailure(found.fault, found.code);
    throw new MoonsieveError(found.fault.reason, message, place);
  }

  /** Compiles a script, and runs none of it. Throws as `check` does. */
  async outline(script: Script): Promise<ScriptOutline> {
    await this.check({ resourceSelectors: [] }, [script]);
    const run = { pool: this.#pool, signal: new AbortController().signal };
    const ending = await ask(run, { type: 'outline', limits: this.limits, lua: script.lua });
    const reply =
      'breach' in ending ? { fault: breachFault(ending.breach, this.limits, 'aggregateTimeMs') } : ending.reply;
    if (!('fault' in reply)) return reply;
    const { message, ...place } = toScriptFailure(reply.fault, script);
    throw new MoonsieveError(reply.fault.reason, message, place);
  }

  /** Runs a script's `transform` on one object. Throws LuaError or LimitExceeded, at the user's file and line. */
  async transform(script: Script, object: KubeObject, options: TransformOptions): Promise<Transformed> {
    await this.check({ resourceSelectors: [] }, [script]);
    return transform({ pool: this.#pool, limits: this.limits }, script, object, options);
  }

  /** Ends the sandbox processes. Selections that still need one fail as Cancelled. */
  close(): Promise<void> {
    return this.#pool.close();
  }

  async #admit(tally: SelectionState): Promise<void> {
    const failure = await this.#checker(tally.spec).then(
      (found) => found && endedBy(found.fault, found.code),
      toFailure,
    );
    if (failure) fail(tally, failure);
  }
}
