import { toOwnLine } from '../../../model/origin.ts';
import { type Bytes, LuaException, type LuaValue } from '../value.ts';
import { CONSTANT_BIT, type Frame, ldebug, ldo, OP, type Slot, TAG, type Thread } from './fengari.ts';
import { unbox } from './slots.ts';
import { fromByteArray, toByteArray } from './text.ts';
import { findScriptLine, getCurrentInstruction, getCurrentLine, getProto, listUserFrames, running } from './threads.ts';

// Raises Lua errors with the line of the policy's script, both for the standard library and for fengari, the Lua VM. It
// also adds the names of fields to messages, so that an author can see which part of an object was missing.

/**
 * fengari names what was indexed, and this adds the key. It names only a key that is written in the script, because any
 * other could be a Secret's value.
 */
function describeIndexedKey({ ci }: Thread): string {
  const { opcode, B = 0, C = 0 } = getCurrentInstruction(ci) ?? {};
  const operand = opcode === OP.OP_SETTABLE || opcode === OP.OP_SETTABUP ? B : C;
  const key = getProto(ci)?.k[operand - CONSTANT_BIT];
  return key?.type === TAG.string ? ` with key '${key.value as Bytes}'` : '';
}

Object.assign(ldebug, { luaG_runerror: (_: Thread, message: Uint8Array): never => raise(fromByteArray(message)) });
Object.assign(ldo, {
  luaD_throw(thread: Thread): never {
    // In a Lua function, fengari has pushed the message and then a copy with its own idea of the position.
    const message = unbox(thread.stack[thread.top - (getProto(thread.ci) ? 2 : 1)] as Slot) as Bytes;
    return raise(message.startsWith('attempt to index') ? message + describeIndexedKey(thread) : message);
  },
});

/**
 * Says where the caller of the running library function got an argument, such as `field 'items'`, if the code shows it.
 * `position` counts from 1.
 */
export function describeArgumentSource(position: number): string | undefined {
  const { thread } = running;
  const { ci, top } = thread;
  const argument = thread.stack[ci.funcOff + position];
  const opcode = ci.previous ? getCurrentInstruction(ci.previous)?.opcode : undefined;
  if (!argument || ci.funcOff + position >= ci.top || (opcode !== OP.OP_CALL && opcode !== OP.OP_TAILCALL)) return;
  // fengari does not export the analysis, only the error that uses it.
  try {
    thread.ci = ci.previous as Frame;
    return ldebug.luaG_typeerror(thread, argument, toByteArray('pass'));
  } catch (error) {
    if (!(error instanceof LuaException) || typeof error.value !== 'string') throw error;
    return /\(((?:field|global|local|upvalue) '[^?].*')\)$/s.exec(error.value)?.[1];
  } finally {
    Object.assign(thread, { ci, top });
  }
}

/** Raises a value as it is. */
export function raiseValue(value: LuaValue): never {
  throw new LuaException(value, findScriptLine());
}

/**
 * Raises a message with a position in front. Level 1 is the position in the user's running function, and 2 in its
 * caller.
 */
export function raise(message: Bytes, level = 1): never {
  const frames = listUserFrames().slice(level - 1);
  const [frame] = frames;
  const position = frame ? `${getProto(frame)?.source.bytes}:${toOwnLine(getCurrentLine(frame) ?? 0)}: ` : '';
  throw new LuaException(position + message, findScriptLine(frames) ?? findScriptLine());
}
