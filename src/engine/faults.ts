import { prefixPlace } from '../model/errors.ts';
import type { Limits } from '../model/limits.ts';
import { describeObject, type ObjectRef } from '../model/object.ts';
import { placeInScript, type Script } from '../model/origin.ts';
import type { Failure, ScriptFailure } from '../model/result.ts';
import type { CelRule, Selector } from '../model/selection.ts';
import { type Breach, MB } from '../sandbox/protocol.ts';
import type { Fault } from './tasks.ts';

export type Code = Script | CelRule;

/** The script or rule of a selector that a fault lies in. A breach names none, and is put down to the last to run. */
export function codeOf({ evaluate, evaluateCEL, health }: Selector, fault: Fault): Code | undefined {
  if (typeof fault.in === 'number') return evaluateCEL?.[fault.in];
  return fault.in === 'health' ? health?.script : (evaluate ?? health?.script ?? evaluateCEL?.[0]);
}

export function breachFault({ limit }: Breach, limits: Limits, time: 'objectTimeMs' | 'aggregateTimeMs'): Fault {
  const flag = time === 'objectTimeMs' ? '--object-time' : '--aggregate-time';
  const message =
    limit === 'time'
      ? `the script used more than its time limit of ${limits[time]} ms (${flag})`
      : `the script used more than its memory limit of ${limits.memoryMb} MB (--memory-mb)`;
  return { reason: 'LimitExceeded', message };
}

/** A fault as the user sees it: at a line of their own file. */
export function toScriptFailure(fault: Fault, code: Code | undefined, object?: ObjectRef): ScriptFailure {
  const { file, line } = placeInScript(code ?? { field: 'spec' }, fault.line);
  const message = code && 'rule' in code ? `CEL rule ${JSON.stringify(code.name)}: ${fault.message}` : fault.message;
  return { ...object, file, ...(line !== undefined && { line }), message };
}

export function describeFailure({ kind, namespace, name = '', message, ...place }: ScriptFailure): string {
  return prefixPlace(kind ? `${message}, on ${describeObject({ kind, namespace, name })}` : message, place);
}

/** A run that one fault has ended. */
export function endedBy(fault: Fault, code: Code | undefined, object?: ObjectRef): Failure {
  const error = toScriptFailure(fault, code, object);
  return { reason: fault.reason, message: describeFailure(error), errors: [error] };
}

export interface Size {
  matches: number;
  inputBytes: number;
  answerBytes: number;
}

/** The failure of a run that has grown past a limit. Nothing is ever cut short to fit. */
export function oversize({ matches, inputBytes, answerBytes }: Size, limits: Limits): Failure | undefined {
  const exceeded = (message: string): Failure => ({ reason: 'LimitExceeded', message });
  if (matches > limits.matches) {
    return exceeded(`more than ${limits.matches} objects match: narrow the selection, or raise --max-matches`);
  }
  if (inputBytes > limits.aggregateInputMb * MB) {
    return exceeded(
      `the objects for the aggregate script are more than ${limits.aggregateInputMb} MB of JSON: narrow the selectors, or raise --aggregate-input-mb`,
    );
  }
  if (answerBytes > limits.resultMb * MB) {
    return exceeded(
      `the messages and collected objects are more than ${limits.resultMb} MB of JSON: shorten the messages, narrow the selection, or raise the workers' --result-mb`,
    );
  }
  if (answerBytes > limits.memoryMb * MB) {
    return exceeded(
      `the messages and collected objects are more than the memory limit of ${limits.memoryMb} MB (--memory-mb)`,
    );
  }
  return undefined;
}
