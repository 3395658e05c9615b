import type { Json } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { type HealthScript, selectorReadsEventsOrLogs } from '../../model/selection.ts';
import { type EventsAndLogs, joinScripts, type PageSelector, type ScriptFault } from '../tasks.ts';
import { ARGO_GLOBALS, CLEANER_GLOBALS } from '../upstream-globals.ts';
import type { CompiledCelRule } from './cel.ts';
import { judgeWithEventsAndLogs, type ScriptGlobals } from './cleaner-globals.ts';
import { createLuaRunner, type LuaRunner, type RunContext, toScriptFault } from './lua-runner.ts';
import {
  type ObjectVerdict,
  readArgoHealth,
  readMatching,
  readObjectHealth,
  refuseMisspeltKey,
} from './return-values.ts';
import type { Tracer } from './trace-recorder.ts';

// This runs in a sandbox process. It combines a selector's CEL rules, `evaluate` script and health script into one
// function that judges an object.

/** What a selector made of one object. Without a verdict, the object is no match. */
export interface Judgement {
  verdict?: ObjectVerdict;
  fault?: ScriptFault;
  /** A CEL rule read an integer that JSON.parse may have rounded. Judge the object again, with `exact`. */
  needsExact?: boolean;
}

/** `exact` is the same object with its long integers as bigints, which only CEL rules can take. */
export type Judge = (object: KubeObject, exact?: KubeObject, attached?: EventsAndLogs) => Judgement;

type VerdictReader = (value: Json | undefined) => ObjectVerdict | undefined;

const ARGO_HOOK_FINALIZER = 'argocd.argoproj.io/hook-finalizer';

function createArgoJudge(run: LuaRunner, script: HealthScript, judgesTerminating?: boolean): Judge {
  return (value) => {
    const { deletionTimestamp, finalizers } = value.metadata ?? {};
    const isHook = Array.isArray(finalizers) && finalizers.includes(ARGO_HOOK_FINALIZER);
    if (deletionTimestamp && !isHook && !judgesTerminating) {
      return { verdict: { health: 'Progressing', message: 'Pending deletion' } };
    }
    try {
      return { verdict: readArgoHealth(run({ input: { name: 'obj', value }, globals: ARGO_GLOBALS }), script) };
    } catch (error) {
      const fault = toScriptFault(error);
      return { fault, verdict: { health: 'Unknown', message: fault.message } };
    }
  };
}

function createLuaJudge(run: LuaRunner, read: VerdictReader, globals?: ScriptGlobals): Judge {
  return (value) => {
    try {
      return { verdict: read(run({ entry: 'evaluate', input: { name: 'obj', value }, ...globals })) };
    } catch (error) {
      return { fault: toScriptFault(error) };
    }
  };
}

function createMatchReader(lua: string): VerdictReader {
  return (value) => {
    const { matching, message } = readMatching(value);
    refuseMisspeltKey(value, 'matching', lua);
    return matching ? { message } : undefined;
  };
}

function createMatchJudge(run: LuaRunner, { selector, upstream }: PageSelector): Judge {
  const read = createMatchReader(joinScripts(selector.evaluate));
  if (!selectorReadsEventsOrLogs(selector)) {
    return createLuaJudge(run, read, upstream === 'Cleaner' ? { globals: CLEANER_GLOBALS } : undefined);
  }
  return (object, _exact, attached) =>
    judgeWithEventsAndLogs(selector, object, attached, (globals) => createLuaJudge(run, read, globals)(object));
}

/**
 * Rules and script are ORed, so a rule that cannot be judged matters only when nothing else matches. In Sveltos' kinds
 * it does not matter even then, because Sveltos counts a rule that fails as false.
 */
function addCelRules(rules: readonly CompiledCelRule[], lua: Judge | undefined, isSveltos: boolean): Judge {
  return (object, exact) => {
    let fault: ScriptFault | undefined;
    for (const [index, rule] of rules.entries()) {
      try {
        const result = rule(object, exact);
        if (result === 'rounded') return { needsExact: true };
        if (result) return { verdict: {} };
      } catch (error) {
        const failure = toScriptFault(error);
        if (!isSveltos || failure.reason !== 'CelError') fault ??= { ...failure, in: index };
      }
    }
    const judgement = lua?.(object);
    return judgement?.verdict || judgement?.fault ? judgement : { fault };
  };
}

function addHealth(select: Judge, assess: Judge): Judge {
  return (object, exact) => {
    const selected = select(object, exact);
    if (!selected.verdict) return selected;
    const { verdict, fault } = assess(object);
    return { verdict, fault: fault && { ...fault, in: 'health' } };
  };
}

/** Returns the function by which a selector judges the objects that pass its filters. This compiles its scripts. */
export function createJudge(
  pageSelector: PageSelector,
  rules: readonly CompiledCelRule[],
  context: RunContext,
  createTracer?: (script?: 'health') => Tracer,
): Judge {
  const { evaluate, health, includeDeletingResources } = pageSelector.selector;
  const lua = evaluate && createMatchJudge(createLuaRunner(evaluate, context, createTracer?.()), pageSelector);
  const select: Judge =
    rules.length > 0
      ? addCelRules(rules, lua, pageSelector.upstream === 'Sveltos')
      : (lua ?? (() => ({ verdict: {} })));
  if (!health) return select;
  if (!health.script) return addHealth(select, () => ({ verdict: { health: 'Healthy' } }));
  const run = createLuaRunner(health.script, context, createTracer?.('health'));
  const isArgo = health.contract === 'ArgoCD';
  return addHealth(
    select,
    isArgo ? createArgoJudge(run, health.script, includeDeletingResources) : createLuaJudge(run, readObjectHealth),
  );
}
