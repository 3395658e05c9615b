import { createRequire } from 'node:module';
import type * as Semver from 'semver';
import { MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import type { Classification } from '../model/result.ts';
import type { Classifier } from '../model/selection.ts';
import type { SelectionState } from './selection-state.ts';
import type { AggregateReply } from './tasks.ts';

// A Sveltos Classifier asks whether a whole cluster matches, by its Kubernetes version and by the objects that it has.

const OPERATORS = {
  Equal: '=',
  NotEqual: '=',
  GreaterThan: '>',
  LessThan: '<',
  GreaterThanOrEqualTo: '>=',
  LessThanOrEqualTo: '<=',
} as const;

/** As in Sveltos, a vendor's suffix is dropped from the server's version, and `1.30` in a constraint means `1.30.x`. */
export function meetsVersion({ versionConstraints = [] }: Classifier, serverVersion: string): boolean {
  const { coerce, satisfies } = createRequire(import.meta.url)('semver') as typeof Semver;
  const actual = coerce(serverVersion);
  if (!actual) throw new MoonsieveError('Invalid', `${JSON.stringify(serverVersion)} is not a Kubernetes version`);
  return versionConstraints.every(
    ({ version, comparison }) =>
      satisfies(actual, `${OPERATORS[comparison]}${version}`) !== (comparison === 'NotEqual'),
  );
}

/** Whether each selector selected as many objects as it asks for, which by default is at least one. */
function meetsCounts({ spec, scans }: SelectionState): boolean {
  const scansBySelector = groupBy(scans, (scan) => scan.selectorIndex);
  return spec.resourceSelectors.every(({ count = { min: 1 } }, index) => {
    const own = scansBySelector.get(index) ?? [];
    const found = own.flatMap(({ findings }) => findings.selected).filter(({ match }) => !match.source?.base).length;
    return !own.some((scan) => scan.unserved) && found >= count.min && found <= (count.max ?? found);
  });
}

/** `verdict` is that of `aggregatedClassification`, which alone decides when there is one. */
export function classify(
  selection: SelectionState,
  { labels }: Classifier,
  verdict: AggregateReply['verdict'],
): Classification {
  const matching = !selection.wrongVersion && (verdict?.matching ?? meetsCounts(selection));
  return { matching, labels: matching ? labels : {}, ...(verdict?.message && { message: verdict.message }) };
}
