import type { Bytes } from '../bytes.ts';
import { Fault } from '../fault.ts';
import type { Value } from '../value.ts';
import { ltm } from './fengari.ts';
import {
  type Frame,
  type Instruction,
  LUA_FRAME,
  type LuaClosure,
  type Proto,
  type Shared,
  type Thread,
} from './internals.ts';
import { box } from './slots.ts';
import type { Text } from './text.ts';

const EVENT_NAMES: Text[] = [];
ltm.luaT_init({ l_G: { id_counter: 0, tmname: EVENT_NAMES, mt: [] } });

export const NO_CODE: Frame['l_code'] = [];

/** Without `shared`, the main thread of a world of its own. */
export function newThread(shared: Shared = { id_counter: 0, tmname: EVENT_NAMES, mt: [] }): Thread {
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
export const running = { thread: newThread() };

export function protoOf(frame: Frame): Proto | undefined {
  return frame.callstatus & LUA_FRAME ? (frame.func.value as LuaClosure).p : undefined;
}

/** The frames of the user's own functions, innermost first, through every coroutine that is waiting for the current one. */
export function userFrames(): Frame[] {
  const frames: Frame[] = [];
  for (let thread: Thread | undefined = running.thread; thread; thread = thread.parent) {
    for (let frame: Frame | null = thread.ci; frame; frame = frame.previous) {
      if ((protoOf(frame)?.origin ?? 'library') !== 'library') frames.push(frame);
    }
  }
  return frames;
}

export function instructionOf({ l_code, l_savedpc }: Frame): Instruction | undefined {
  return l_code[l_savedpc - 1];
}

function lineOf(frame: Frame): number | undefined {
  return protoOf(frame)?.lineinfo[frame.l_savedpc - 1];
}

/** The innermost line of the policy's script that is running. */
export function scriptLine(frames = userFrames()): number | undefined {
  const frame = frames.find((candidate) => protoOf(candidate)?.origin === 'script');
  return frame && lineOf(frame);
}

/** Raises a value as it is. */
export function raiseValue(value: Value): never {
  throw new Fault(value, scriptLine());
}

/** Raises a message that starts with a position: at level 1 the user's function that is running, at 2 its caller. */
export function raise(message: Bytes, level = 1): never {
  const frames = userFrames().slice(level - 1);
  const [frame] = frames;
  const position = frame ? `${protoOf(frame)?.source.bytes}:${lineOf(frame)}: ` : '';
  throw new Fault(position + message, scriptLine(frames) ?? scriptLine());
}
