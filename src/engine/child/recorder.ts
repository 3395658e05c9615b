import type { Json } from '../../model/json.ts';
import { type KubeObject, type ObjectRef, toObjectRef } from '../../model/object.ts';
import type { Trace as Hooks } from '../../sandbox/script.ts';
import type { Fault } from '../tasks.ts';
import type { Read, SentTrace, TraceRequest } from '../traces.ts';

/** Wraps one run of a script, under the caller's meter, so the limits bound a trace too. */
export type Tracer = (input: Json, run: (hooks?: Hooks) => Json | undefined) => Json | undefined;

export interface Recorder {
  traces: SentTrace[];
  tracer(from: number, script?: 'health'): Tracer;
  /** Completes the traces of the object that was just judged. */
  judged(item: number, fault: Fault | undefined): void;
}

function summary(value: Json | undefined): Read['value'] {
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  return Array.isArray(value)
    ? { type: 'list', size: value.length }
    : { type: 'table', size: Object.keys(value).length };
}

export function createRecorder({ fields, only }: TraceRequest): Recorder {
  const traces: SentTrace[] = [];
  let completed = 0;
  const isWanted = (ref: ObjectRef | undefined): boolean =>
    !only || (ref?.name === only.name && ref.namespace === only.namespace);

  const tracer: Recorder['tracer'] = (from, script) => (value, run) => {
    const input = Array.isArray(value) ? (value as KubeObject[]).map(toObjectRef) : toObjectRef(value as KubeObject);
    if (!Array.isArray(input) && !isWanted(input)) return run();
    const trace: SentTrace = { from, in: script, input, lines: [], reads: [] };
    const hits = new Map<number, number>();
    const seen = new Set<string>();
    let line = 1;
    const hooks: Hooks = {
      line(next) {
        line = next;
        hits.set(line, (hits.get(line) ?? 0) + 1);
      },
    };
    if (fields) {
      hooks.read = (path, found) => {
        if (Array.isArray(input) && !isWanted(input[path[0] as number])) return;
        const key = JSON.stringify(path);
        if (!seen.has(key)) trace.reads.push({ path, line, value: summary(found) });
        seen.add(key);
      };
    }
    traces.push(trace);
    try {
      const returned = run(hooks);
      if (fields && !Array.isArray(input)) trace.returned = JSON.stringify(returned ?? null);
      return returned;
    } finally {
      trace.lines = [...hits];
    }
  };

  return {
    traces,
    tracer,
    judged(item, fault) {
      for (const trace of traces.slice(completed)) {
        trace.item = item;
        if (fault && fault.in === trace.in) trace.fault = fault;
      }
      completed = traces.length;
    },
  };
}
