import { resolveEmptyTables } from '../model/empty-tables.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Json } from '../model/json.ts';
import { type KubeObject, objectKey, toObjectRef } from '../model/object.ts';
import type { Script } from '../model/origin.ts';
import { checkDepth } from './deep-objects.ts';
import { toBreachFault, toRunFailure } from './faults.ts';
import { type EngineCall, runInSandbox } from './sandbox-call.ts';
import { type ClusterFacts, PRINT_ROOM, type ScriptFault } from './tasks.ts';

const MAX_MESSAGE_LENGTH = 1000;

export interface TransformOptions {
  /** The script sees this time. */
  now: Date;
  /** The script sees this as `ms.cluster`. */
  cluster?: ClusterFacts;
  signal?: AbortSignal;
  onPrint?: (text: string) => void;
}

export interface TransformedObject {
  object: KubeObject;
  message?: string;
}

/** Runs a script's `transform` on one object in the sandbox. Throws LuaError or LimitExceeded, whose cause is a Failure. */
export async function runTransform(
  { pool, limits }: Pick<EngineCall, 'pool' | 'limits'>,
  script: Script,
  object: KubeObject,
  { now, cluster, signal = new AbortController().signal, onPrint }: TransformOptions,
): Promise<TransformedObject> {
  const toError = (fault: ScriptFault): MoonsieveError => {
    // The cause keeps the object, the file and the line apart, for a result's `errors`.
    const cause = toRunFailure(fault, script, toObjectRef(object));
    return new MoonsieveError(fault.reason, cause.message, { cause });
  };
  const tooDeep = checkDepth(object, 'a transform');
  if (tooDeep) throw toError(tooDeep);
  const task = { limits, now: now.getTime(), script, cluster, printRoom: onPrint ? PRINT_ROOM : -1, object };
  const ending = await runInSandbox({ pool, signal }, { type: 'transform', ...task });
  for (const { text } of ending.notes) onPrint?.(text);
  if ('breach' in ending) throw toError(toBreachFault(ending.breach, limits, 'objectTimeMs'));
  if ('fault' in ending.reply) throw toError(ending.reply.fault);

  const after = resolveEmptyTables(JSON.parse(ending.reply.json) as Json, object) as KubeObject;
  if (after.apiVersion !== object.apiVersion || objectKey(toObjectRef(after)) !== objectKey(toObjectRef(object))) {
    throw toError({ reason: 'LuaError', message: 'transform must keep the apiVersion, kind, namespace and name' });
  }
  return { object: after, message: ending.reply.message?.slice(0, MAX_MESSAGE_LENGTH) };
}
