import { submit } from '../../client/definitions.ts';
import { definitionId } from '../../model/definition.ts';
import type { Run } from '../flags.ts';
import { changeOf, withLink } from '../fleet.ts';
import { fleetLines } from '../output/fleet.ts';
import { report, shortName } from '../output/results.ts';
import { warn } from '../output/terminal.ts';
import { readCheckedPolicies } from '../policies.ts';

export const run: Run = async (files, flags) => {
  const definitions = await readCheckedPolicies(files, flags);
  const results = await withLink(flags, (link) =>
    submit(link, definitions, { ...changeOf(flags), dryRun: flags.dryRun }),
  );
  const targeted = new Set(results.map(definitionId));
  for (const definition of definitions.filter((it) => !targeted.has(definitionId(it)))) {
    warn(
      `${shortName(definition)} ${flags.dryRun ? 'would be' : 'is'} stored, but its clusterSelector matches no registered cluster yet`,
    );
  }
  if (flags.wait || flags.dryRun) return report(results, flags);
  // A failure shown here is that of an earlier run.
  report(results, flags, fleetLines);
  return 0;
};
