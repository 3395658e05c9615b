import { Engine } from '../engine/engine.ts';
import { loadDefinitions } from '../files/definitions.ts';
import { STDIN } from '../files/input.ts';
import type { Definition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { listWriteScripts } from '../model/writes.ts';
import { type Flags, limitsOf } from './flags.ts';
import { warn } from './output/terminal.ts';

export function readPolicies(files: string[], { kind, asAction, fieldValidation }: Flags): Promise<Definition[]> {
  return loadDefinitions(files, { kind, asAction, fieldValidation, onWarning: warn });
}

/** Also compiles their scripts, so that one that cannot run anywhere is not sent to the fleet. */
export async function readCheckedPolicies(files: string[], flags: Flags): Promise<Definition[]> {
  const engine = new Engine({ limits: limitsOf(flags) });
  try {
    engine.warm();
    const definitions = await readPolicies(files, flags);
    for (const { spec, writes } of definitions) await engine.check(spec, listWriteScripts(writes));
    return definitions;
  } finally {
    await engine.close();
  }
}

export function refuseSharedStdin(files: readonly string[], { from }: Flags): void {
  if (!files.includes(STDIN) || !from?.includes(STDIN)) return;
  throw new MoonsieveError('Invalid', 'stdin can hold the policies or the objects, but not both');
}
