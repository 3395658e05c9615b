import { loadPrecompiled } from '../src/sandbox/precompiled.ts';
import { withSpareProcess } from '../src/sandbox/process.ts';

/** A sandbox process takes as long to start as the rest of the program does to load, so these commands start it first. */
const LUA_COMMANDS = new Set(['select', 'query', 'test', 'check']);

async function run(): Promise<void> {
  loadPrecompiled('cli/local');
  const { main } = await import('../src/cli/main.ts');
  // If the program runs out of work before `main` has returned, that must not read as success.
  const fail = (): void => process.exit(2);
  process.once('beforeExit', fail);
  process.exitCode = await main(process.argv);
  process.off('beforeExit', fail);
}

void (LUA_COMMANDS.has(process.argv[2] ?? '') ? withSpareProcess(run) : run());
