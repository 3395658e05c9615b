import fc from 'fast-check';
import { expect, test } from 'vitest';
import { groupIntoFindings, isProblem } from '../../../src/model/findings.ts';
import { countByNamespace } from '../../../src/model/namespace-counts.ts';
import { objectKey, sortByObject } from '../../../src/model/object.ts';
import type { Match } from '../../../src/model/result.ts';

const name = fc.constantFrom('a', 'b', 'c', 'd');

/** The long message makes the matches of one finding fall into different pages. */
const match = fc
  .record({
    type: fc.constantFrom('v1 Pod', 'apps/v1 ReplicaSet', 'apps/v1 Deployment', 'v1 ConfigMap'),
    namespace: fc.constantFrom('shop', 'mail', undefined),
    name,
    owner: fc.option(fc.record({ kind: fc.constant('Deployment'), name }), { nil: undefined }),
    health: fc.constantFrom('Healthy', 'Degraded', undefined),
  })
  .map(({ type, ...fields }) => {
    const [apiVersion, kind] = type.split(' ');
    return { apiVersion, kind, message: 'x'.repeat(5000), ...fields } as Match;
  });

test('the counts of a namespace are those of its matches, grouped into findings as the reports group them', () => {
  const property = fc.property(
    fc.uniqueArray(match, { selector: objectKey, maxLength: 40, size: 'max' }),
    (matches) => {
      const expected = ['', 'mail', 'shop'].flatMap((namespace) => {
        const own = matches.filter((it) => (it.namespace ?? '') === namespace);
        const problems = own.filter(isProblem);
        const counts = {
          matches: own.length,
          healthy: own.length - problems.length,
          findings: groupIntoFindings(problems).length,
        };
        return own.length > 0 ? { namespace, ...counts, excepted: 0 } : [];
      });
      expect(countByNamespace({ matches: sortByObject(matches) })).toEqual(expected);
    },
  );
  fc.assert(property, { seed: 18, numRuns: 200 });
});
