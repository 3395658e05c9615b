// Turns the errors that fengari's instructions raise into Faults.
import type { Bytes } from '../bytes.ts';
import { Fault } from '../fault.ts';
import { ldebug, ldo, OP } from './fengari.ts';
import { CONSTANT_BIT, type Frame, type Slot, TAG, type Thread } from './internals.ts';
import { unbox } from './slots.ts';
import { decode, encode, type Text } from './text.ts';
import { instructionOf, protoOf, raise, running } from './threads.ts';

/** fengari names what was indexed, and this adds the key. Only one written in the script: another could be a Secret's value. */
function keyNote({ ci }: Thread): string {
  const { opcode, B = 0, C = 0 } = instructionOf(ci) ?? {};
  const operand = opcode === OP.OP_SETTABLE || opcode === OP.OP_SETTABUP ? B : C;
  const key = protoOf(ci)?.k[operand - CONSTANT_BIT];
  return key?.type === TAG.string ? ` with key '${(key.value as Text).bytes}'` : '';
}

Object.assign(ldebug, { luaG_runerror: (_: Thread, message: Uint8Array): never => raise(decode(message)) });
Object.assign(ldo, {
  luaD_throw(thread: Thread): never {
    // In a Lua function, fengari has pushed the message and then a copy with its own idea of the position.
    const message = unbox(thread.stack[thread.top - (protoOf(thread.ci) ? 2 : 1)] as Slot) as Bytes;
    return raise(message.startsWith('attempt to index') ? message + keyNote(thread) : message);
  },
});

/** Where the running native's caller got an argument (from 1), such as `field 'items'`, if the code shows it. */
export function argumentSource(position: number): string | undefined {
  const { thread } = running;
  const { ci, top } = thread;
  const argument = thread.stack[ci.funcOff + position];
  const opcode = ci.previous ? instructionOf(ci.previous)?.opcode : undefined;
  if (!argument || ci.funcOff + position >= ci.top || (opcode !== OP.OP_CALL && opcode !== OP.OP_TAILCALL)) return;
  // fengari does not export the analysis, only the error that uses it.
  try {
    thread.ci = ci.previous as Frame;
    return ldebug.luaG_typeerror(thread, argument, encode('pass'));
  } catch (error) {
    if (!(error instanceof Fault) || typeof error.value !== 'string') throw error;
    return /\(((?:field|global|local|upvalue) '[^?].*')\)$/s.exec(error.value)?.[1];
  } finally {
    Object.assign(thread, { ci, top });
  }
}
