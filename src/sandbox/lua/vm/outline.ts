import { toText } from '../bytes.ts';
import { ldebug, lopcodes, OP } from './fengari.ts';
import { CONSTANT_BIT, type Instruction, type Proto, type Thread } from './internals.ts';
import { type Chunk, ENVIRONMENT } from './parser.ts';
import { unbox } from './slots.ts';
import { protoOf, running } from './threads.ts';

export interface Outline {
  /** The lines that a trace can report, ascending. */
  lines: number[];
  /** Each global with each line that reads it. */
  globalsRead: { name: string; line: number }[];
  globalsWritten: string[];
}

const LINE_HOOK = 4;

/** Where the loop next fetches from. The jump after a test is taken as part of the test, and never fetched itself. */
function successors(code: Instruction[], pc: number): number[] {
  const { opcode, sBx, C } = code[pc] as Instruction;
  const next = code[pc + 1] as Instruction;
  if (opcode === OP.OP_RETURN) return [];
  if (opcode === OP.OP_JMP || opcode === OP.OP_FORPREP) return [pc + 1 + sBx];
  if (opcode === OP.OP_FORLOOP) return [pc + 1, pc + 1 + sBx];
  if (lopcodes.testTMode(opcode) || next.opcode === OP.OP_TFORLOOP) return [pc + 2, pc + 2 + next.sBx];
  return [(opcode === OP.OP_LOADBOOL && C !== 0) || next.opcode === OP.OP_EXTRAARG ? pc + 2 : pc + 1];
}

function* reachable(proto: Proto): Generator<[Proto, number]> {
  const seen = new Set([0]);
  for (const pc of seen) {
    yield [proto, pc];
    const { opcode, Bx } = proto.code[pc] as Instruction;
    if (opcode === OP.OP_CLOSURE) yield* reachable(proto.p[Bx] as Proto);
    for (const next of successors(proto.code, pc)) seen.add(next);
  }
}

/** Creating a function, and the return that is implied at its end, are put on its last line without running that line. */
function countedLine({ statementLines }: Chunk, { code, lineinfo }: Proto, pc: number): number | undefined {
  const line = lineinfo[pc] ?? 0;
  return pc < code.length - 1 && code[pc]?.opcode !== OP.OP_CLOSURE && statementLines.has(line) ? line : undefined;
}

/** Past 256 constants a key no longer fits in its instruction, and is loaded into a register first. */
function constantKey({ code, k }: Proto, pc: number, operand: number): string | undefined {
  let at = operand - CONSTANT_BIT;
  for (let before = pc - 1; at < 0 && before >= 0; before--) {
    const { opcode, A, Bx } = code[before] as Instruction;
    if (opcode === OP.OP_LOADK && A === operand) at = Bx;
  }
  const constant = k[at];
  const key = constant && unbox(constant);
  return typeof key === 'string' ? toText(key) : undefined;
}

function globalAt(proto: Proto, pc: number, access: 'read' | 'write'): string | undefined {
  const { opcode, A, B, C } = proto.code[pc] as Instruction;
  const [wanted, upvalue, key] = access === 'read' ? [OP.OP_GETTABUP, B, C] : [OP.OP_SETTABUP, A, B];
  if (opcode !== wanted || proto.upvalues[upvalue]?.name.bytes !== ENVIRONMENT) return undefined;
  return constantKey(proto, pc, key);
}

export function outlineOf(chunk: Chunk): Outline {
  const lines = new Set<number>();
  const reads = new Map<string, { name: string; line: number }>();
  const written = new Set<string>();
  for (const [proto, pc] of reachable(chunk.main)) {
    const counted = countedLine(chunk, proto, pc);
    if (counted !== undefined) lines.add(counted);
    const line = proto.lineinfo[pc] ?? 0;
    const name = globalAt(proto, pc, 'read');
    if (name !== undefined) reads.set(`${line} ${name}`, { name, line });
    const target = globalAt(proto, pc, 'write');
    if (target !== undefined) written.add(target);
  }
  return {
    lines: [...lines].sort((a, b) => a - b),
    globalsRead: [...reads.values()].sort((a, b) => a.line - b.line),
    globalsWritten: [...written].sort(),
  };
}

/** Reports each of the chunk's lines as the current run comes to it from another. */
export function traceLines(chunk: Chunk, report: (line: number) => void): void {
  let last: number | undefined;
  running.thread.hookmask = LINE_HOOK;
  Object.assign(ldebug, {
    luaG_traceexec({ ci }: Thread): void {
      const proto = protoOf(ci);
      const line = proto?.origin === 'script' ? countedLine(chunk, proto, ci.l_savedpc - 1) : undefined;
      if (line === undefined || line === last) return;
      last = line;
      report(line);
    },
  });
}
