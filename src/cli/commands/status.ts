import { findTargets } from '../../client/results.ts';
import { readResults } from '../../store/results.ts';
import type { Run } from '../flags.ts';
import { withLink } from '../fleet.ts';
import { fleetLines } from '../output/fleet.ts';
import { detailLines, report } from '../output/results.ts';
import { note } from '../output/terminal.ts';

export const run: Run = async ([name], flags) => {
  const results = await withLink(flags, async ({ db }) => readResults(db, await findTargets(db, name)));
  if (results.length === 0)
    note(`No results${name === undefined ? '' : ` for ${name}`}: nothing is stored, or it has no target.`);
  return report(results, flags, name === undefined ? fleetLines : detailLines);
};
