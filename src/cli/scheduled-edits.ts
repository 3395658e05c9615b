import type { Client } from '../client/index.ts';
import { definitionId } from '../model/definition.ts';
import { hasReason } from '../model/errors.ts';
import { toCanonicalJson } from '../model/hash.ts';
import type { JsonObject } from '../model/json.ts';
import type { FleetPolicy } from './policies.ts';

/** These fields say where and when an Action runs, and not what it writes to. */
const PLACE_AND_TIME = [
  'clusters',
  'clusterSelector',
  'schedule',
  'timeZone',
  'suspend',
  'startingDeadlineSeconds',
  'interval',
];

/**
 * Returns a warning for each stored scheduled Action whose policy a submit of `policies` changes. Nobody reviews its runs,
 * so a `--param` that is left out by mistake would otherwise widen them on every cluster unnoticed.
 */
export async function describeScheduledEdits(client: Client, policies: readonly FleetPolicy[]): Promise<string[]> {
  const warnings: string[] = [];
  for (const { definition } of policies.filter((it) => it.definition.schedule)) {
    const { kind, namespace = '', name, document } = definition;
    const stored = await client
      .get(`${kind}/${namespace}/${name}`)
      .catch((error: unknown) =>
        hasReason(error, 'NotFound', 'UnsupportedFormat') ? undefined : Promise.reject(error),
      );
    if (!stored || 'encrypted' in stored || !('schedule' in stored.spec)) continue;
    const [before, after] = [stored.spec, document.spec] as [JsonObject, JsonObject];
    const changed = Object.keys({ ...before, ...after }).filter(
      (field) =>
        !PLACE_AND_TIME.includes(field) && toCanonicalJson([before[field]]) !== toCanonicalJson([after[field]]),
    );
    if (changed.length > 0)
      warnings.push(`this submit changes ${changed.join(', ')} of ${definitionId(definition)} on all of its clusters`);
  }
  return warnings;
}
