import { typeEmptyTables } from '../model/empty-tables.ts';
import { messageOf } from '../model/errors.ts';
import { mergePatchOf } from '../model/merge-patch.ts';
import { describeObject, type KubeObject, refOf } from '../model/object.ts';
import type { Engine } from '../policy/engine.ts';
import type { Case } from './case.ts';
import type { Difference } from './comparison.ts';

/** Runs a Cleaner's `transform` on each object of a case that has one, and compares the outcome with the fixture's. */
export async function compareTransformed(
  engine: Engine,
  { definition, objects, expected: { updated }, now = new Date() }: Case,
  onPrint: (text: string) => void,
): Promise<Difference[]> {
  if (!updated) return [];
  const differences: Difference[] = [];
  const script = definition.transform;
  for (const [index, object] of objects.entries()) {
    const subject = `${describeObject(refOf(object))}, transformed`;
    try {
      const output = script ? (await engine.transform(script, object, { now, onPrint })).object : object;
      // No cluster's schema is at hand, so the fixture says whether a new empty table is a list.
      const actual = typeEmptyTables(output, updated[index]) as KubeObject;
      const wanted = updated[index] ?? actual;
      const [missing, found] = [mergePatchOf(actual, wanted), mergePatchOf(wanted, actual)].map((it) =>
        JSON.stringify(it),
      );
      if (missing !== '{}') differences.push({ subject, expected: missing ?? '', actual: found ?? '' });
    } catch (error) {
      differences.push({ subject, expected: 'no error', actual: messageOf(error) });
    }
  }
  for (const extra of updated.slice(objects.length)) {
    differences.push({ subject: describeObject(refOf(extra)), expected: 'an object to transform', actual: 'none' });
  }
  return differences;
}
