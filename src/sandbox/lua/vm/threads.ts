import type { Table } from '../table.ts';
import {
  type Frame,
  type Instruction,
  LUA_FRAME,
  type LuaClosure,
  ltm,
  OP,
  type Proto,
  type SharedState,
  type Slot,
  type Thread,
} from './fengari.ts';
import { box, store } from './slots.ts';

// Creates the threads of fengari, the Lua VM, and reads their call stacks to find the script's current line. A Lua
// thread is only a stack of calls: each run has one, and so does each coroutine.

const EVENT_NAMES = Object.keys(ltm.TMS).map((event) => event.replace('TM_', '__').toLowerCase());

export const NO_CODE: Frame['l_code'] = [];

/** Creates the frame of a call that `previous` makes, or the frame at the bottom of a thread. */
export function createFrame(func: Slot, previous: Frame | null): Frame {
  return {
    func,
    funcOff: 0,
    top: 1,
    l_base: 1,
    l_code: NO_CODE,
    l_savedpc: 0,
    nresults: 0,
    callstatus: 0,
    previous,
    next: null,
    depth: 0,
    spare: undefined,
  };
}

/** Creates a coroutine's thread or, without `shared`, the main thread of a new run. */
export function createThread(shared: SharedState = { id_counter: 0, tmname: EVENT_NAMES, mt: [] }): Thread {
  const func = box(undefined);
  return {
    l_G: shared,
    stack: [func],
    top: 1,
    // The stack is an array that grows by itself: calls.ts limits the depth.
    stack_last: Number.POSITIVE_INFINITY,
    ci: createFrame(func, null),
    hookmask: 0,
    errfunc: 0,
    nCcalls: 0,
    nny: 0,
    parent: undefined,
    captured: [],
  };
}

const reusedThread = createThread();
const MAX_REUSED_REGISTERS = 64;

/** Returns an empty main thread with these metatables for the types. It is the same one each time, with its registers. */
export function reuseThread(typeMetatables: readonly (Table | null)[]): Thread {
  const thread = reusedThread;
  while (thread.ci.previous) thread.ci = thread.ci.previous;
  // What an earlier run left in a register or a frame could otherwise never be freed.
  thread.ci.spare = undefined;
  if (thread.stack.length > MAX_REUSED_REGISTERS) thread.stack.length = MAX_REUSED_REGISTERS;
  for (const register of thread.stack) if (register) store(register, undefined);
  thread.top = 1;
  thread.nny = 0;
  thread.hookmask = 0;
  thread.captured = [];
  thread.l_G.mt = typeMetatables.slice();
  return thread;
}

/** Lua runs synchronously, so one thread is the current one. */
export const running = { thread: createThread() };

export function getProto(frame: Frame): Proto | undefined {
  return frame.callstatus & LUA_FRAME ? (frame.func.value as LuaClosure).p : undefined;
}

/** Lists the frames of Lua functions, innermost first, through every coroutine that is waiting for the current one. */
export function listUserFrames(): Frame[] {
  const frames: Frame[] = [];
  for (let thread: Thread | undefined = running.thread; thread; thread = thread.parent) {
    for (let frame: Frame | null = thread.ci; frame; frame = frame.previous) {
      if (getProto(frame)) frames.push(frame);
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
