import { ldebug } from './fengari.ts';
import { running } from './threads.ts';

/** This is fengari's LUA_MASKCOUNT. */
const COUNT_HOOK = 8;
const INSTRUCTIONS_PER_CHECKPOINT = 200;

/** Calls `checkpoint` regularly during the current run. What it throws ends the run, since `pcall` does not catch it. */
export function addCheckpoints(checkpoint: () => void): void {
  let instructions = 0;
  running.thread.hookmask = COUNT_HOOK;
  // This replaces fengari's hook for the whole process. Only a thread whose hookmask is set calls it.
  Object.assign(ldebug, {
    luaG_traceexec(): void {
      if (++instructions % INSTRUCTIONS_PER_CHECKPOINT === 0) checkpoint();
    },
  });
}
