import type { Json, JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { HealthScript } from '../../model/selection.ts';
import { ARGO_GLOBALS, CLEANER_GLOBALS } from '../globals.ts';
import type { Fault, PageSelector } from '../tasks.ts';
import type { Rule } from './cel.ts';
import type { Tracer } from './recorder.ts';
import { readArgoHealth, readMatching, readObjectHealth, refuseMisspeltKey, type Verdict } from './returns.ts';
import { faultOf, type Runner, runnerOf } from './runner.ts';

/** No verdict means no match. */
export interface Judgement {
  verdict?: Verdict;
  fault?: Fault;
  /** A CEL rule read an integer that JSON.parse may have rounded. Judge the object again, with `exact`. */
  needsExact?: boolean;
}

/** `exact` is the same object with its long integers as bigints, which only CEL rules can take. */
export type Judge = (object: KubeObject, exact?: KubeObject) => Judgement;

type Reader = (value: Json | undefined) => Verdict | undefined;

const ARGO_HOOK_FINALIZER = 'argocd.argoproj.io/hook-finalizer';

function argoJudge(run: Runner, script: HealthScript, judgesTerminating?: boolean): Judge {
  return (value) => {
    const { deletionTimestamp, finalizers } = value.metadata ?? {};
    const isHook = Array.isArray(finalizers) && finalizers.includes(ARGO_HOOK_FINALIZER);
    if (deletionTimestamp && !isHook && !judgesTerminating) {
      return { verdict: { health: 'Progressing', message: 'Pending deletion' } };
    }
    try {
      return { verdict: readArgoHealth(run({ input: { name: 'obj', value }, globals: ARGO_GLOBALS }), script) };
    } catch (error) {
      const fault = faultOf(error);
      return { fault, verdict: { health: 'Unknown', message: fault.message } };
    }
  };
}

function evaluating(run: Runner, read: Reader, globals?: JsonObject): Judge {
  return (value) => {
    try {
      return { verdict: read(run({ entry: 'evaluate', input: { name: 'obj', value }, globals })) };
    } catch (error) {
      return { fault: faultOf(error) };
    }
  };
}

function verdictReader(lua: string): Reader {
  return (value) => {
    const { matching, message } = readMatching(value);
    refuseMisspeltKey(value, 'matching', lua);
    return matching ? { message } : undefined;
  };
}

/**
 * Rules and script are ORed, so a rule that cannot be judged matters only when nothing else matches. In Sveltos' kinds
 * it does not matter even then, because Sveltos counts a rule that fails as false.
 */
function withRules(rules: readonly Rule[], lua: Judge | undefined, isSveltos: boolean): Judge {
  return (object, exact) => {
    let fault: Fault | undefined;
    for (const [index, rule] of rules.entries()) {
      try {
        const result = rule(object, exact);
        if (result === 'rounded') return { needsExact: true };
        if (result) return { verdict: {} };
      } catch (error) {
        const failure = faultOf(error);
        if (!isSveltos || failure.reason !== 'CelError') fault ??= { ...failure, in: index };
      }
    }
    const judgement = lua?.(object);
    return judgement?.verdict || judgement?.fault ? judgement : { fault };
  };
}

function withHealth(select: Judge, assess: Judge): Judge {
  return (object, exact) => {
    const selected = select(object, exact);
    if (!selected.verdict) return selected;
    const { verdict, fault } = assess(object);
    return { verdict, fault: fault && { ...fault, in: 'health' } };
  };
}

/** How a selector judges the objects that pass its filters. This compiles its scripts. */
export function judgeOf(
  { selector: { evaluate, health, includeDeletingResources }, upstream }: PageSelector,
  rules: readonly Rule[],
  now: number,
  print: (text: string) => void,
  tracerOf?: (script?: 'health') => Tracer,
): Judge {
  const globals = upstream === 'Cleaner' ? CLEANER_GLOBALS : undefined;
  const lua =
    evaluate && evaluating(runnerOf(evaluate.lua, now, print, tracerOf?.()), verdictReader(evaluate.lua), globals);
  const select: Judge =
    rules.length > 0 ? withRules(rules, lua, upstream === 'Sveltos') : (lua ?? (() => ({ verdict: {} })));
  if (!health) return select;
  if (!health.script) return withHealth(select, () => ({ verdict: { health: 'Healthy' } }));
  const run = runnerOf(health.script.lua, now, print, tracerOf?.('health'));
  const isArgo = health.contract === 'ArgoCD';
  return withHealth(
    select,
    isArgo ? argoJudge(run, health.script, includeDeletingResources) : evaluating(run, readObjectHealth),
  );
}
