import { computePower, formatNumber } from '../number.ts';
import type { Bytes } from '../value.ts';
import { type Instruction, lobject, ltm, lvm, OP, type Proto, type Slot, TAG, type Thread } from './fengari.ts';
import { store } from './slots.ts';
import { getCurrentInstruction } from './threads.ts';

// Takes over `^` and `..` from fengari, the Lua VM, which has no export through which to replace them. Its `^` differs
// from gopher-lua's, and its `..` copies each part into a byte array. So each is compiled to a bitwise operator, which no
// script can write. That finds no integers, and so always asks `luaT_trybinTM` below for a metamethod.

const STAND_INS = new Map([
  [OP.OP_POW, OP.OP_BXOR],
  [OP.OP_CONCAT, OP.OP_BNOT],
]);

export function rerouteOperators({ code }: Proto): void {
  for (const instruction of code) instruction.opcode = STAND_INS.get(instruction.opcode) ?? instruction.opcode;
}

const FOLD_POWER = 4;
const stockObjects = { ...lobject };
const stockEvents = { ...ltm };

function raiseToPower(thread: Thread, left: Slot, right: Slot, result: Slot): void {
  const base = lvm.tonumber(left);
  const exponent = lvm.tonumber(right);
  if (base !== false && exponent !== false) store(result, computePower(base, exponent));
  else stockEvents.luaT_trybinTM(thread, left, right, result, ltm.TMS.TM_POW);
}

function concatenate(thread: Thread, result: Slot): void {
  const { ci, stack } = thread;
  const instruction = getCurrentInstruction(ci) as Instruction;
  const parts: Bytes[] = [];
  for (let at = instruction.B; at <= instruction.C; at++) {
    const { type, value } = stack[ci.l_base + at] as Slot;
    if (type !== TAG.string && type !== TAG.number) {
      // This needs a metamethod or an error. The instruction goes back to fengari for good, and is run again.
      instruction.opcode = OP.OP_CONCAT;
      ci.l_savedpc--;
      return;
    }
    parts.push(type === TAG.string ? (value as Bytes) : formatNumber(value as number));
  }
  // V8's `+` only links its parts, so a string would count as much less memory than its length, or as much more.
  store(result, parts.join(''));
}

Object.assign(ltm, {
  luaT_trybinTM(thread: Thread, left: Slot, right: Slot, result: Slot, event: number): void {
    if (event === ltm.TMS.TM_BNOT) concatenate(thread, result);
    else if (event === ltm.TMS.TM_BXOR) raiseToPower(thread, left, right, result);
    else stockEvents.luaT_trybinTM(thread, left, right, result, event);
  },
});

// The code generator calls this to fold constants.
Object.assign(lobject, {
  luaO_arith(thread: null, operator: number, left: Slot, right: Slot, result: Slot): void {
    if (operator === FOLD_POWER) store(result, computePower(left.value as number, right.value as number));
    else stockObjects.luaO_arith(thread, operator, left, right, result);
  },
});
