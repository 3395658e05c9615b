import { prefixPlace } from '../../model/errors.ts';
import { groupBy } from '../../model/groups.ts';
import type { CheckReport } from '../../tester/check/report.ts';
import { indented, paragraphs } from './table.ts';
import { plural } from './terminal.ts';

const SHOWN_SCRIPTS = 10;

const UNTRIED = {
  'no fixtures':
    'No fixtures reached these scripts, so they were not tried for nil crashes. Give --from (and for a .lua file, --kind), or add a test, which a SyncSet cannot have:',
  'too many fields': 'These scripts read too many fields to try them all:',
};

export function checkLines({ findings, untried, errors, warnings, policies, scripts, reruns }: CheckReport): string[] {
  const notes = Array.from(
    groupBy(untried, ({ why }) => why),
    ([why, places]) => {
      const names = places.slice(0, SHOWN_SCRIPTS).map(({ file, line }) => `${file}:${line}`);
      const more = places.length - names.length;
      return [UNTRIED[why], ...indented([...names, ...(more > 0 ? [`and ${more} more, which -o json lists`] : [])])];
    },
  );
  const work = `${plural(scripts, 'script')} of ${plural(policies, 'policy', 'policies')}, ${plural(reruns, 'run')} with a field removed`;
  return paragraphs([
    findings.flatMap((it) => prefixPlace(`${it.severity}: ${it.message}`, it).split('\n')),
    ...notes,
    [`${plural(errors, 'error')}, ${plural(warnings, 'warning')} (${work})`],
  ]);
}
