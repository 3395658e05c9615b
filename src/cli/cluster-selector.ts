import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { definitionId } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { selectorStringSchema } from '../model/label-schemas.ts';
import { formatSelector } from '../model/labels.ts';
import { validate } from '../model/validate.ts';
import type { FlagSet, FlagValues } from './command.ts';
import type { FleetPolicy } from './policies.ts';

// A bundled policy names no cluster, so `submit` and `diff` can give it a `clusterSelector`.

export const CLUSTER_SELECTOR_FLAG = {
  '--cluster-selector <selector>': {
    help: 'run them on the registered clusters with these labels, such as env=prod',
    type: z.string(),
  },
} satisfies FlagSet;

/**
 * Puts the flag's selector into each document but the Exceptions, and returns the policies. Throws Invalid rather than
 * replace a definition's own selector, since that could take it off its clusters.
 */
export function addClusterSelector(
  policies: FleetPolicy[],
  { clusterSelector }: FlagValues<typeof CLUSTER_SELECTOR_FLAG>,
): FleetPolicy[] {
  if (clusterSelector === undefined) return policies;
  const wanted = validate(selectorStringSchema, clusterSelector, undefined, ['--cluster-selector']);
  for (const { definition, document } of policies.filter(({ definition }) => !definition.exception)) {
    const refuse = (why: string): MoonsieveError =>
      new MoonsieveError('Invalid', `--cluster-selector: ${definitionId(definition)} ${why}`);
    const own = definition.clusterSelector;
    if (own && !isDeepStrictEqual(own, wanted)) {
      throw refuse(
        `has a selector of its own, ${formatSelector(own) || '{}'}: edit that, or submit it without the flag`,
      );
    }
    if (own) continue;
    if (document.apiVersion !== 'moonsieve.dev/v1') throw refuse('cannot have a clusterSelector: use --cluster');
    // A copy of the spec would lose its file and lines.
    Object.assign(document.spec, { clusterSelector });
  }
  return policies;
}
