import { type Diff, diff } from '../../client/diff.ts';
import type { Run } from '../flags.ts';
import { changeOf, withLink } from '../fleet.ts';
import { changeCounts, changeLines } from '../output/changes.ts';
import { exitCodeOf, faultLines, titleOf } from '../output/results.ts';
import { indented, paragraphs } from '../output/table.ts';
import { printJson, printLines, warn } from '../output/terminal.ts';
import { readCheckedPolicies } from '../policies.ts';

function headline(result: Diff): string {
  if (result.status === 'Failed') return `would fail (${result.reason})`;
  if (result.status === 'Removed') return `would no longer run here, ${changeCounts(result)}`;
  return `${changeCounts(result)}${result.partial ? ', PARTIAL' : ''}`;
}

export const run: Run = async (files, flags) => {
  const definitions = await readCheckedPolicies(files, flags);
  const results: Diff[] = [];
  await withLink(flags, async (link) => {
    for (const definition of definitions) results.push(...(await diff(link, definition, changeOf(flags))));
  });
  if (results.length === 0) warn('no registered cluster matches the clusterSelector');
  const linesOf = (result: Diff): string[] => [
    `${titleOf(result)}: ${headline(result)}`,
    ...indented([...faultLines(result), ...changeLines(result)]),
  ];
  if (flags.output === 'json') printJson({ results });
  else printLines(paragraphs(results.map(linesOf)));
  return exitCodeOf(results);
};
