import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.ts';

/** Whatever is added here stays supported. */
const EXPORTED: Record<string, { values: string; types: string }> = {
  '.': {
    values: 'MoonsieveError connect',
    types:
      'Action CatalogEntry ChangeEvent Client ClusterRef CountedResult DefinitionCode DefinitionDocument DefinitionInfo Diff DroppedTargets Exception ExceptionStatus FleetHealth FleetScan HistoryEntry Match MatchesPage NamespaceCounts Reason RegisteredCluster Relabelling ResourceSelector ' +
      'Result ResultSummary ScannedPage Selection Status SyncSet TargetId Trend WorkerInfo',
  },
  './policy': {
    values: 'MoonsieveError evaluate load',
    types: 'Action DefinitionDocument EvaluateOptions LoadOptions Match Reason ResourceSelector Result Selection',
  },
  './worker': { values: 'startWorker', types: 'Worker WorkerOptions' },
};

const { exports } = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8'));

test('the package has three entry points', () => {
  expect(Object.keys(exports)).toEqual(Object.keys(EXPORTED));
});

test.for(Object.entries(EXPORTED))('%s exports these names and no others', async ([entry, expected]) => {
  const file = ROOT + exports[entry].replace('./dist/', '').replace(/\.js$/, '.ts');
  const values = Object.keys(await import(file));
  // What is left of the file once its `export { ... } from` lines lose their syntax.
  const names =
    readFileSync(file, 'utf8')
      .replace(/\b(?:export|type)\b|from '.*'/g, '')
      .match(/[\w*]+/g) ?? [];
  const types = names.filter((name) => !values.includes(name));
  expect({ values: values.sort().join(' '), types: types.sort().join(' ') }).toEqual(expected);
});
