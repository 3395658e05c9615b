import { expect, test } from 'vitest';
import { formatSelector } from '../../../src/model/labels.ts';
import { memorySource, namesIn, POD, pod, selecting, sharedEngine, specOf } from '../../support/engine.ts';

const { engine, run } = sharedEngine();
const numbers = Array.from({ length: 20_000 }, (_, n) => n);
const labelled = (name: string, labels: Record<string, string>) => pod(name, { metadata: { labels } });

test('20,000 label filters are all applied, though only the most selective that fit in a URL are sent', async () => {
  const labelFilters = [
    ...numbers.map((n) => ({ key: `k${n}`, operation: 'DoesNotHave' })),
    { key: 'tier', operation: 'Equal', value: 'web' },
  ];
  const source = memorySource([labelled('a', { tier: 'web' }), labelled('b', { tier: 'web', k9999: '' }), pod('c')]);
  const spec = selecting({ labelFilters });
  expect((await engine.select([spec, spec], source)).map(namesIn)).toEqual([['a'], ['a']]);
  const labelSelector = formatSelector(source.queries[0]?.labels ?? []);
  expect(labelSelector).toContain('tier=web');
  expect(new URLSearchParams({ labelSelector }).toString().length).toBeLessThan(4100);
});

test('one filter with 20,000 values is applied, and not sent', async () => {
  const matchExpressions = [{ key: 'app', operator: 'In', values: numbers.map((n) => `v${n}`) }];
  const source = memorySource([labelled('a', { app: 'v19999' }), labelled('b', { app: 'other' })]);
  expect(namesIn(await run(selecting({ selector: { matchExpressions } }), source))).toEqual(['a']);
  expect(source.queries).toMatchObject([{ labels: undefined }]);
});

test('20,000 selectors share one list, and each of them is run', async () => {
  const resourceSelectors = numbers.map((n) => ({ ...POD, name: `p${n}` }));
  const names = ['p0', 'p19999', 'p499', 'p500'];
  const source = memorySource([...names, 'other'].map((name) => pod(name)));
  expect(namesIn(await run(specOf('Selection', { resourceSelectors }), source))).toEqual(names);
  expect(source.queries).toHaveLength(1);
});
