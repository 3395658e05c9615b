// Makes every number in fengari a double, as in gopher-lua. Its 32-bit integers then never come into being.
import { parseNumber, power } from '../number.ts';
import { lobject, ltm, lvm, OP } from './fengari.ts';
import type { Proto, Slot, Thread } from './internals.ts';
import { store } from './slots.ts';
import { decode } from './text.ts';
import { instructionOf, running } from './threads.ts';

const FOLD_POWER = 4;
const stockObjects = { ...lobject };
const stockEvents = { ...ltm };

// The lexer and the library give only doubles, which leaves `#` and the coercion of strings.
Object.assign(lobject.TValue.prototype, {
  setivalue(this: Slot, n: number): void {
    store(this, n);
  },
});

Object.assign(lobject, {
  luaO_str2num(array: Uint8Array, result: Slot): number {
    const n = parseNumber(decode(array));
    if (n === undefined || instructionOf(running.thread.ci)?.opcode === OP.OP_FORPREP) return 0;
    store(result, n);
    return array.length + 1;
  },
  luaO_arith(thread: null, operator: number, left: Slot, right: Slot, result: Slot): void {
    if (operator === FOLD_POWER) store(result, power(left.value as number, right.value as number));
    else stockObjects.luaO_arith(thread, operator, left, right, result);
  },
});

/** fengari's `^` calls Math.pow directly. Its xor, which no script can write, finds no integers and so always comes below. */
export function reroutePowers({ code }: Proto): void {
  for (const instruction of code) if (instruction.opcode === OP.OP_POW) instruction.opcode = OP.OP_BXOR;
}

Object.assign(ltm, {
  luaT_trybinTM(thread: Thread, left: Slot, right: Slot, result: Slot, event: number): void {
    if (event !== ltm.TMS.TM_BXOR) return stockEvents.luaT_trybinTM(thread, left, right, result, event);
    const base = lvm.tonumber(left);
    const exponent = lvm.tonumber(right);
    if (base !== false && exponent !== false) store(result, power(base, exponent));
    else stockEvents.luaT_trybinTM(thread, left, right, result, ltm.TMS.TM_POW);
  },
});
