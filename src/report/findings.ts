import { prefixPlace } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import type { CheckReport } from '../tester/check/findings.ts';
import { formatCount, indent, joinParagraphs } from './text.ts';

// This is what `moonsieve check` prints: each finding, the scripts that it could not try, and a line of totals.

const SHOWN_NAMES = 10;

const UNTRIED_HEADINGS = {
  'no fixtures':
    'No fixtures reached these scripts, so they were not tried for nil crashes. Give --from (and for a .lua file, --kind), or add a test, which a SyncSet cannot have:',
  'too many fields': 'These scripts read too many fields to try them all:',
  'too complex': 'These scripts are too complex to follow, so their fields were not checked against schemas:',
};

function formatNote(heading: string, names: readonly string[]): string[] {
  const more = names.length - SHOWN_NAMES;
  const shown = [...names.slice(0, SHOWN_NAMES), ...(more > 0 ? [`and ${more} more, which -o json lists`] : [])];
  return names.length > 0 ? [heading, ...indent(shown)] : [];
}

function formatSchemaNotes({ missing, notOnCluster }: CheckReport['schemas']): string[][] {
  const advice = notOnCluster ? '' : '. Give --cluster, or their CRDs in --from';
  return [
    formatNote(
      'The cluster has no schema for these kinds, so they were checked as without --cluster:',
      notOnCluster ?? [],
    ),
    formatNote(`These kinds have no schema, so only the fields of their metadata were checked${advice}:`, missing),
  ];
}

export function formatCheckReport({
  findings,
  untried,
  schemas,
  errors,
  warnings,
  policies,
  scripts,
  reruns,
}: CheckReport): string[] {
  const notes = Array.from(
    groupBy(untried, ({ why }) => why),
    ([why, places]) =>
      formatNote(
        UNTRIED_HEADINGS[why],
        places.map(({ file, line }) => `${file}:${line}`),
      ),
  );
  const work = `${formatCount(scripts, 'script')} of ${formatCount(policies, 'policy', 'policies')}, ${formatCount(reruns, 'run')} with a field removed`;
  return joinParagraphs([
    findings.flatMap((it) => prefixPlace(`${it.severity}: ${it.message}`, it).split('\n')),
    ...notes,
    ...formatSchemaNotes(schemas),
    [`${formatCount(errors, 'error')}, ${formatCount(warnings, 'warning')} (${work})`],
  ]);
}
