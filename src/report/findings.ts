import { prefixPlace } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import type { CheckReport } from '../tester/check/findings.ts';
import { formatCount, indent, joinParagraphs } from './text.ts';

// This is what `moonsieve check` prints: each finding, the scripts that it could not try, and a line of totals.

const SHOWN_SCRIPTS = 10;

const UNTRIED_HEADINGS = {
  'no fixtures':
    'No fixtures reached these scripts, so they were not tried for nil crashes. Give --from (and for a .lua file, --kind), or add a test, which a SyncSet cannot have:',
  'too many fields': 'These scripts read too many fields to try them all:',
};

export function formatCheckReport({
  findings,
  untried,
  errors,
  warnings,
  policies,
  scripts,
  reruns,
}: CheckReport): string[] {
  const notes = Array.from(
    groupBy(untried, ({ why }) => why),
    ([why, places]) => {
      const names = places.slice(0, SHOWN_SCRIPTS).map(({ file, line }) => `${file}:${line}`);
      const more = places.length - names.length;
      return [
        UNTRIED_HEADINGS[why],
        ...indent([...names, ...(more > 0 ? [`and ${more} more, which -o json lists`] : [])]),
      ];
    },
  );
  const work = `${formatCount(scripts, 'script')} of ${formatCount(policies, 'policy', 'policies')}, ${formatCount(reruns, 'run')} with a field removed`;
  return joinParagraphs([
    findings.flatMap((it) => prefixPlace(`${it.severity}: ${it.message}`, it).split('\n')),
    ...notes,
    [`${formatCount(errors, 'error')}, ${formatCount(warnings, 'warning')} (${work})`],
  ]);
}
