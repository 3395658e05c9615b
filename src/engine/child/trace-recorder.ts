import type { Json } from '../../model/json.ts';
import { type KubeObject, type ObjectRef, toObjectRef } from '../../model/object.ts';
import type { ScriptTracer as Hooks } from '../../sandbox/script.ts';
import type { ScriptFault } from '../tasks.ts';
import type { InputRead, SandboxTrace, TracedLookup, TraceRequest } from '../traces.ts';

// This runs in a sandbox process. When a task asks for traces, it records the lines and fields that each script touches.

/** Wraps one run of a script. It runs under the caller's meter, so the limits bound a trace too. */
export type Tracer = (input: Json, run: (hooks?: Hooks) => Json | undefined) => Json | undefined;

export interface TraceRecorder {
  traces: SandboxTrace[];
  /** It is present while a script runs whose lookups are to be recorded. */
  onLookup?: (lookup: Omit<TracedLookup, 'line'>) => void;
  /** `from` is the index of the script's selector in the task. */
  createTracer(from: number, script?: 'health'): Tracer;
  /** Completes the traces of the object that was just judged. */
  finishObject(item: number, fault: ScriptFault | undefined): void;
}

function summarizeValue(value: Json | undefined): InputRead['value'] {
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  return Array.isArray(value)
    ? { type: 'list', size: value.length }
    : { type: 'table', size: Object.keys(value).length };
}

export function createTraceRecorder({ fields, only }: TraceRequest): TraceRecorder {
  const traces: SandboxTrace[] = [];
  let completed = 0;
  const isTraced = (ref: ObjectRef | undefined): boolean =>
    !only || (ref?.name === only.name && ref.namespace === only.namespace);

  const createTracer: TraceRecorder['createTracer'] = (from, script) => (value, run) => {
    const input = Array.isArray(value) ? (value as KubeObject[]).map(toObjectRef) : toObjectRef(value as KubeObject);
    if (!Array.isArray(input) && !isTraced(input)) return run();
    const trace: SandboxTrace = { from, in: script, input, lines: [], reads: [] };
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
        if (Array.isArray(input) && !isTraced(input[path[0] as number])) return;
        const key = JSON.stringify(path);
        if (!seen.has(key)) trace.reads.push({ path, line, value: summarizeValue(found) });
        seen.add(key);
      };
      recorder.onLookup = (lookup) => {
        const key = JSON.stringify({ name: lookup.name, filter: lookup.filter });
        if (!seen.has(key)) (trace.lookups ??= []).push({ ...lookup, line });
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
      recorder.onLookup = undefined;
    }
  };

  const recorder: TraceRecorder = {
    traces,
    createTracer,
    finishObject(item, fault) {
      for (const trace of traces.slice(completed)) {
        trace.item = item;
        if (fault && fault.in === trace.in) trace.fault = fault;
      }
      completed = traces.length;
    },
  };
  return recorder;
}
