import { MoonsieveError } from '../../model/errors.ts';
import { compareText } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Selector } from '../../model/selection.ts';
import { chooseLogContainers } from '../../model/workloads.ts';
import type { ScriptCall } from '../../sandbox/script.ts';
import { maskTexts } from '../../secrets/masking.ts';
import { type EventsAndLogs, joinScripts } from '../tasks.ts';
import { CLEANER_GLOBALS } from '../upstream-globals.ts';
import type { Judgement } from './judge.ts';

// This runs in a sandbox process. It gives a Cleaner's script an object's Events and logs, in k8s-cleaner's shapes.

export type ScriptGlobals = Pick<ScriptCall, 'globals' | 'byteGlobals'>;

const toBuffer = ({ buffer, byteOffset, byteLength }: Uint8Array): Buffer =>
  Buffer.from(buffer, byteOffset, byteLength);

/** Returns the logs as one string and by container, with a character for each byte. One log alone has no heading. */
function formatLogs(logs: ReadonlyMap<string, Uint8Array> = new Map()): [string, Record<string, string>] {
  const texts = Array.from(logs, ([name, bytes]) => [name, toBuffer(bytes).toString('latin1')] as const);
  texts.sort(([a], [b]) => compareText(a, b));
  const parts = texts.map(([name, text]) => (texts.length === 1 ? text : `==> ${name} <==\n${text}\n`));
  return [parts.join(''), Object.fromEntries(texts)];
}

function createGlobals({ events = [], logs: given }: EventsAndLogs): ScriptGlobals {
  const [logs, logsByContainer] = formatLogs(given?.current);
  const [logsPrevious, logsPreviousByContainer] = formatLogs(given?.previous);
  return {
    globals: { ...CLEANER_GLOBALS, events },
    byteGlobals: { logs, logsByContainer, logsPrevious, logsPreviousByContainer },
  };
}

/** Runs `judge` with the globals of one object. Log text leaves only in a message that the script returns or prints. */
export function judgeWithEventsAndLogs(
  { evaluate, logSource }: Selector,
  object: KubeObject,
  attached: EventsAndLogs | undefined,
  judge: (globals: ScriptGlobals) => Judgement,
): Judgement {
  if (!attached) throw new MoonsieveError('Internal', 'the Events and logs of the object were not read');
  const { verdict, fault } = judge(createGlobals(attached));
  if (fault && attached.logs) {
    // Lua's own errors quote values, such as the key that could not be indexed.
    const { current, previous } = attached.logs;
    const texts = [...current.values(), ...previous.values()].map((bytes) => toBuffer(bytes).toString());
    return { fault: { ...fault, message: maskTexts([fault.message], texts, joinScripts(evaluate))[0] ?? '' } };
  }
  // With a misspelt name, a script that looks for the absence of a line would match every Pod.
  if (verdict && logSource?.containers && chooseLogContainers(object, logSource).length === 0) {
    const problem = `the script matched on empty logs, since the Pod has no container ${logSource.containers.join(' or ')}`;
    const advice = 'correct logSource.containers, narrow the selector, or have the script test logsByContainer';
    return { fault: { reason: 'Invalid', message: `${problem}: ${advice}` } };
  }
  return { verdict, fault };
}
