import {
  type Frame,
  type Instruction,
  LUA_FRAME,
  type LuaClosure,
  ltm,
  OP,
  type Proto,
  type SharedState,
  type Thread,
} from './fengari.ts';
import { box } from './slots.ts';
import type { VmString } from './text.ts';

// Creates the threads of fengari, the Lua VM, and reads their call stacks to find the script's current line. A Lua
// thread is only a stack of calls: each run has one, and so does each coroutine.

const EVENT_NAMES: VmString[] = [];
ltm.luaT_init({ l_G: { id_counter: 0, tmname: EVENT_NAMES, mt: [] } });

export const NO_CODE: Frame['l_code'] = [];

/** Creates a coroutine's thread or, without `shared`, the main thread of a new run. */
export function createThread(shared: SharedState = { id_counter: 0, tmname: EVENT_NAMES, mt: [] }): Thread {
  const func = box(undefined);
  return {
    l_G: shared,
    stack: [func],
    top: 1,
    // The stack is an array that grows by itself: calls.ts limits the depth.
    stack_last: Number.POSITIVE_INFINITY,
    ci: {
      func,
      funcOff: 0,
      top: 1,
      l_base: 1,
      l_code: NO_CODE,
      l_savedpc: 0,
      nresults: 0,
      callstatus: 0,
      previous: null,
      next: null,
      depth: 0,
    },
    hookmask: 0,
    errfunc: 0,
    nCcalls: 0,
    nny: 0,
    parent: undefined,
  };
}

/** Lua runs synchronously, so one thread is the current one. */
export const running = { thread: createThread() };

export function getProto(frame: Frame): Proto | undefined {
  return frame.callstatus & LUA_FRAME ? (frame.func.value as LuaClosure).p : undefined;
}

/**
 * Lists the frames of the user's own functions, innermost first, through every coroutine that is waiting for the
 * current one.
 */
export function listUserFrames(): Frame[] {
  const frames: Frame[] = [];
  for (let thread: Thread | undefined = running.thread; thread; thread = thread.parent) {
    for (let frame: Frame | null = thread.ci; frame; frame = frame.previous) {
      if ((getProto(frame)?.origin ?? 'library') !== 'library') frames.push(frame);
    }
  }
  return frames;
}

export function getCurrentInstruction({ l_code, l_savedpc }: Frame): Instruction | undefined {
  return l_code[l_savedpc - 1];
}

/** fengari reads a field before it assigns to it, so a table that watches its reads needs to tell the two apart. */
export function isAssigningField(): boolean {
  const opcode = getCurrentInstruction(running.thread.ci)?.opcode;
  return opcode === OP.OP_SETTABLE || opcode === OP.OP_SETTABUP;
}

export function getCurrentLine(frame: Frame): number | undefined {
  return getProto(frame)?.lineinfo[frame.l_savedpc - 1];
}

/** Returns the innermost line of the policy's script that is running. */
export function findScriptLine(frames = listUserFrames()): number | undefined {
  const frame = frames.find((candidate) => getProto(candidate)?.origin === 'script');
  return frame && getCurrentLine(frame);
}
