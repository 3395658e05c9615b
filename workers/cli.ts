import { loadPrecompiled } from '../src/sandbox/precompiled.ts';
import { withSpareProcess } from '../src/sandbox/process.ts';

/** A sandbox process takes as long to start as the rest of the program does to load, so these commands start it first. */
const LUA_COMMANDS = new Set(['select', 'query', 'test', 'check']);

async function run(): Promise<void> {
  loadPrecompiled('cli/local');
  const { main } = await import('../src/cli/main.ts');
  process.exitCode = await main(process.argv);
}

// If the program ran out of work before `main` had returned, that must not read as success.
process.exitCode = 2;
void (LUA_COMMANDS.has(process.argv[2] ?? '') ? withSpareProcess(run) : run());
