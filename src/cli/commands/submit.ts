import { submit } from '../../client/definitions.ts';
import { isDestructiveAction } from '../../guard/targets.ts';
import { definitionId } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import type { Result } from '../../model/result.ts';
import { deriveSecretKey } from '../../secrets/secret-key.ts';
import type { Flags, Run } from '../flags.ts';
import { changeOf, withLink } from '../fleet.ts';
import { fleetLines } from '../output/fleet.ts';
import { report, shortName } from '../output/results.ts';
import { warn } from '../output/terminal.ts';
import { readCheckedPolicies } from '../policies.ts';
import { readSecretKeyFile } from '../snapshot-key.ts';

function checkActionFlags({ asAction, once, scheduled }: Flags): void {
  if (!asAction && (once || scheduled)) {
    throw new MoonsieveError(
      'Invalid',
      `--${once ? 'once' : 'scheduled'} says when a Cleaner writes, and needs --as-action`,
    );
  }
  if (!asAction || once) return;
  const harm = "--as-action would ignore a Cleaner's schedule and write at once";
  throw new MoonsieveError(
    'Invalid',
    `${harm}: add --once to confirm that. This release cannot keep a schedule, so --scheduled is refused`,
  );
}

export const run: Run = async (files, flags) => {
  checkActionFlags(flags);
  const keyFile = await readSecretKeyFile(flags);
  const secretKey = keyFile && deriveSecretKey(keyFile);
  const definitions = await readCheckedPolicies(files, flags);
  const results = (await withLink(flags, (link) =>
    submit(link, definitions, { ...changeOf(flags), dryRun: flags.dryRun, secretKey }),
  )) as Result[];
  const targeted = new Set(results.map(definitionId));
  for (const definition of definitions.filter((it) => !targeted.has(definitionId(it)))) {
    const stored = `${shortName(definition)} ${flags.dryRun ? 'would be' : 'is'} stored`;
    const outlook = isDestructiveAction(definition.document)
      ? ', so it will not run: submit it again when one does'
      : ' yet';
    warn(`${stored}, but its clusterSelector matches no registered cluster${outlook}`);
  }
  if (flags.wait || flags.dryRun) return report(results, flags);
  // A failure shown here is that of an earlier run.
  report(results, flags, fleetLines);
  return 0;
};
