import { typeEmptyTables } from '../model/empty-tables.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Json } from '../model/json.ts';
import { type KubeObject, objectKey, toObjectRef } from '../model/object.ts';
import type { Script } from '../model/origin.ts';
import { breachFault, endedBy } from './faults.ts';
import { PRINT_ROOM } from './printing.ts';
import { ask, type Run } from './run.ts';
import type { Fault } from './tasks.ts';

const MAX_MESSAGE_LENGTH = 1000;

export interface TransformOptions {
  /** The time that the script sees. */
  now: Date;
  signal?: AbortSignal;
  onPrint?: (text: string) => void;
}

export interface Transformed {
  object: KubeObject;
  message?: string;
}

export async function transform(
  { pool, limits }: Pick<Run, 'pool' | 'limits'>,
  script: Script,
  object: KubeObject,
  { now, signal = new AbortController().signal, onPrint }: TransformOptions,
): Promise<Transformed> {
  const failure = (fault: Fault): MoonsieveError => {
    // The cause keeps the object, the file and the line apart, for a result's `errors`.
    const cause = endedBy(fault, script, toObjectRef(object));
    return new MoonsieveError(fault.reason, cause.message, { cause });
  };
  const task = { limits, now: now.getTime(), lua: script.lua, printRoom: onPrint ? PRINT_ROOM : -1, object };
  const ending = await ask({ pool, signal }, { type: 'transform', ...task });
  for (const { text } of ending.notes) onPrint?.(text);
  if ('breach' in ending) throw failure(breachFault(ending.breach, limits, 'objectTimeMs'));
  if ('fault' in ending.reply) throw failure(ending.reply.fault);

  const after = typeEmptyTables(JSON.parse(ending.reply.json) as Json, object) as KubeObject;
  if (after.apiVersion !== object.apiVersion || objectKey(toObjectRef(after)) !== objectKey(toObjectRef(object))) {
    throw failure({ reason: 'LuaError', message: 'transform must keep the apiVersion, kind, namespace and name' });
  }
  return { object: after, message: ending.reply.message?.slice(0, MAX_MESSAGE_LENGTH) };
}
