import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import { SEVERITIES } from '../model/policy-info.ts';
import type { BaselineResult } from '../report/baseline.ts';
import { formatResultTitle } from '../report/results.ts';
import { formatFirstNames } from '../report/text.ts';
import type { FlagSet } from './command.ts';
import { textSchema } from './flags.ts';
import { warn } from './terminal.ts';

// These flags make `select` a gate for CI. report/gate.ts decides whether it passes.

export const GATE_FLAGS = {
  '--fail-on <severity>': {
    help: 'exit with 3 if a match has this severity or a higher one, and with 1 if an object was not judged',
    type: z.enum(SEVERITIES),
    conflicts: 'explain',
  },
  '--baseline <file>': {
    help: 'an earlier -o json, whose matches do not count',
    type: textSchema,
    conflicts: 'explain',
    errorIfRepeated: 'Give one baseline.',
  },
} satisfies FlagSet;

/** `otherInputs` are the paths of the policies and the objects. Throws Invalid. */
export async function loadBaseline(path: string, otherInputs: readonly string[]): Promise<BaselineResult[]> {
  if (path === '-' && otherInputs.includes('-')) {
    throw new MoonsieveError('Invalid', 'stdin can hold the baseline or another input, but not both');
  }
  const { readBaseline } = await import('../files/baseline.ts');
  const baseline = await readBaseline(path);
  const unanswered = baseline.filter(({ status }) => status !== 'Provisioned').map(formatResultTitle);
  if (unanswered.length > 0) {
    warn(`the baseline excuses nothing for ${formatFirstNames(unanswered)}, which had not completed when it was made`);
  }
  return baseline;
}
