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
}

export type Judge = (object: KubeObject) => Judgement;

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

/** Rules and script are ORed, so a rule that cannot be judged matters only when nothing else matches. */
function withRules(rules: readonly Rule[], lua: Judge | undefined): Judge {
  return (object) => {
    let fault: Fault | undefined;
    for (const [index, rule] of rules.entries()) {
      try {
        if (rule(object)) return { verdict: {} };
      } catch (error) {
        fault ??= { ...faultOf(error), in: index };
      }
    }
    const judgement = lua?.(object);
    return judgement?.verdict || judgement?.fault ? judgement : { fault };
  };
}

function withHealth(select: Judge, assess: Judge): Judge {
  return (object) => {
    const selected = select(object);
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
  const select: Judge = rules.length > 0 ? withRules(rules, lua) : (lua ?? (() => ({ verdict: {} })));
  if (!health) return select;
  if (!health.script) return withHealth(select, () => ({ verdict: { health: 'Healthy' } }));
  const run = runnerOf(health.script.lua, now, print, tracerOf?.('health'));
  const isArgo = health.contract === 'ArgoCD';
  return withHealth(
    select,
    isArgo ? argoJudge(run, health.script, includeDeletingResources) : evaluating(run, readObjectHealth),
  );
}
