import type { Limits } from '../model/limits.ts';
import type { ObjectRef } from '../model/object.ts';
import { locateScriptLine, type Script } from '../model/origin.ts';
import type { Failure, ScriptFailure } from '../model/result.ts';
import { describeFailure } from '../model/result.ts';
import type { CelRule, Selector } from '../model/selection.ts';
import type { LimitBreach } from '../sandbox/protocol.ts';
import type { ScriptFault } from './tasks.ts';

// The sandbox reports a fault by its line within a script. This file turns that into what the user sees: an error at a
// line of their own file, which names the object.

export type ScriptOrRule = Script | CelRule;

/** Returns the script or rule of a selector in which a fault lies. A breached limit names none, so the script is blamed. */
export function findFaultyCode(
  { evaluate, evaluateCEL, health }: Selector,
  fault: ScriptFault,
): ScriptOrRule | undefined {
  if (typeof fault.in === 'number') return evaluateCEL?.[fault.in];
  return fault.in === 'health' ? health?.script : (evaluate ?? health?.script ?? evaluateCEL?.[0]);
}

/** Describes the limit for which the sandbox stopped a script. `time` says which time limit the script had. */
export function toBreachFault(
  { limit }: LimitBreach,
  limits: Limits,
  time: 'objectTimeMs' | 'aggregateTimeMs',
): ScriptFault {
  const flag = time === 'objectTimeMs' ? '--object-time' : '--aggregate-time';
  const message =
    limit === 'time'
      ? `the script used more than its time limit of ${limits[time]} ms (${flag})`
      : `the script used more than its memory limit of ${limits.memoryMb} MB (--memory-mb)`;
  return { reason: 'LimitExceeded', message };
}

/** Returns a fault as an entry of a result's `errors`, which points at a line of the user's own file. */
export function toScriptFailure(fault: ScriptFault, code: ScriptOrRule | undefined, object?: ObjectRef): ScriptFailure {
  const { file, line } = locateScriptLine(code ?? { field: 'spec' }, fault.line);
  const message = code && 'rule' in code ? `CEL rule ${JSON.stringify(code.name)}: ${fault.message}` : fault.message;
  return { ...object, file, ...(line !== undefined && { line }), message };
}

/** Returns the failure of a whole run that this one fault has ended. */
export function toRunFailure(fault: ScriptFault, code: ScriptOrRule | undefined, object?: ObjectRef): Failure {
  const error = toScriptFailure(fault, code, object);
  return { reason: fault.reason, message: describeFailure(error), errors: [error] };
}
