import type { JsonObject } from '../../model/json.ts';
import type { LookupFilter } from '../../model/selection.ts';
import { MB } from '../../sandbox/protocol.ts';
import type { Sandbox } from '../../sandbox/serve.ts';
import type { FoundEntries, LookupQuery, LookupQuestion, PrintedLine } from '../tasks.ts';
import type { TraceRecorder } from './trace-recorder.ts';

// This runs in a sandbox process. It serves `ms.lookup` by asking the engine, and keeps the answers until the task ends.

/** Parsed objects and the Lua tables that mirror them are not the script's doing, so it is allowed this many times their JSON. */
export const INPUT_TABLES = 8;

/** The engine's work for a script counts against the script's time: a millisecond for this many objects that it tested. */
const TESTED_PER_MS = 2000;

/** A script that has read n objects of an answer is sent the next n with one question, up to this many. */
const MAX_READ_AHEAD = 256;

/** What the engine has told one task. All the selectors of the task share it. */
export class LookupCache {
  readonly #sandbox: Sandbox<PrintedLine>;
  readonly #answers = new Map<string, FoundEntries>();
  /** An object is kept as JSON until it is read. */
  readonly #objects = new Map<number, string | JsonObject>();

  constructor(sandbox: Sandbox<PrintedLine>) {
    this.#sandbox = sandbox;
  }

  find(question: LookupQuestion): FoundEntries {
    const key = JSON.stringify(question);
    let answer = this.#answers.get(key);
    if (!answer) {
      answer = JSON.parse(this.#sandbox.ask(question).toString()) as FoundEntries;
      this.#sandbox.adjustBudget({ timeMs: -answer.tested / TESTED_PER_MS });
      this.#answers.set(key, answer);
    }
    return answer;
  }

  /** Returns the object at one position of an answer. */
  read(ids: readonly number[], at: number): JsonObject {
    const id = ids[at] as number;
    if (!this.#objects.has(id)) {
      const wanted = ids.slice(at, at + Math.min(at + 1, MAX_READ_AHEAD)).filter((it) => !this.#objects.has(it));
      const bytes = this.#sandbox.ask({ objects: wanted });
      this.#sandbox.adjustBudget({ memoryMb: (INPUT_TABLES * bytes.length) / MB });
      const lines = bytes.toString().split('\n').slice(0, -1);
      for (const [index, json] of lines.entries()) this.#objects.set(wanted[index] as number, json);
    }
    const known = this.#objects.get(id) as string | JsonObject;
    if (typeof known !== 'string') return known;
    const object = JSON.parse(known) as JsonObject;
    this.#objects.set(id, object);
    return object;
  }
}

/** The lookups of one selection, as its scripts use them. It notes what each run asked and read. */
export class ScriptLookups {
  readonly names: readonly string[];
  /** The looked-up objects that the current run has looked into. */
  readonly objectsRead = new Set<JsonObject>();
  readonly #queries = new Map<string, LookupQuery>();
  readonly #cache: LookupCache;
  readonly #from: number;
  readonly #recorder?: TraceRecorder;

  /** `from` is the index of the scripts' selector in the task. */
  constructor(cache: LookupCache, from: number, names: readonly string[], recorder?: TraceRecorder) {
    this.#cache = cache;
    this.#from = from;
    this.names = names;
    this.#recorder = recorder;
  }

  /** The distinct calls of the current run. */
  get queries(): LookupQuery[] {
    return [...this.#queries.values()];
  }

  beginRun(): void {
    if (this.#queries.size === 0) return;
    this.#queries.clear();
    this.objectsRead.clear();
  }

  readonly lookUp = (name: string, filter: LookupFilter): (() => JsonObject)[] => {
    const onLookup = this.#recorder?.onLookup;
    const { ids, refs = [] } = this.#cache.find({ from: this.#from, name, filter, withRefs: onLookup && true });
    this.#queries.set(JSON.stringify([name, filter]), { name, filter });
    onLookup?.({ name, filter, found: refs });
    return ids.map((_id, at) => () => {
      const object = this.#cache.read(ids, at);
      this.objectsRead.add(object);
      return object;
    });
  };
}
