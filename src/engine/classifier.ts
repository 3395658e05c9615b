import { MoonsieveError } from '../model/errors.ts';
import type { Classification } from '../model/result.ts';
import type { Classifier } from '../model/selection.ts';
import type { SelectionState } from './tally.ts';
import type { Aggregated } from './tasks.ts';

const OPERATORS = {
  Equal: '=',
  NotEqual: '=',
  GreaterThan: '>',
  LessThan: '<',
  GreaterThanOrEqualTo: '>=',
  LessThanOrEqualTo: '<=',
} as const;

/** As upstream, a vendor's suffix is dropped from the server's version, and `1.30` in a constraint means `1.30.x`. */
export async function meetsVersion({ versionConstraints = [] }: Classifier, serverVersion: string): Promise<boolean> {
  const { coerce, satisfies } = (await import('semver')).default;
  const actual = coerce(serverVersion);
  if (!actual) throw new MoonsieveError('Invalid', `${JSON.stringify(serverVersion)} is not a Kubernetes version`);
  return versionConstraints.every(
    ({ version, comparison }) =>
      satisfies(actual, `${OPERATORS[comparison]}${version}`) !== (comparison === 'NotEqual'),
  );
}

function meetsCounts({ spec, parts }: SelectionState): boolean {
  return spec.resourceSelectors.every(({ count = { min: 1 } }, index) => {
    const own = parts.filter((part) => part.index === index);
    const found = own.flatMap(({ findings }) => findings.selected).filter(({ match }) => !match.source?.base).length;
    return !own.some((part) => part.unserved) && found >= count.min && found <= (count.max ?? found);
  });
}

/** `verdict` is that of `aggregatedClassification`, which alone decides when there is one. */
export function classify(
  tally: SelectionState,
  { labels }: Classifier,
  verdict: Aggregated['verdict'],
): Classification {
  const matching = !tally.wrongVersion && (verdict?.matching ?? meetsCounts(tally));
  return { matching, labels: matching ? labels : {}, ...(verdict?.message && { message: verdict.message }) };
}
