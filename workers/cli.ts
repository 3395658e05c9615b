#!/usr/bin/env node
import { withSpareProcess } from '../src/sandbox/process.ts';

/** A sandbox process takes as long to start as the rest of the program does to load, so these commands start it first. */
const LUA_COMMANDS = new Set(['select', 'query', 'test', 'check']);

const run = async (): Promise<number> => (await import('../src/cli/main.ts')).main(process.argv);

process.exitCode = await (LUA_COMMANDS.has(process.argv[2] ?? '') ? withSpareProcess(run) : run());
