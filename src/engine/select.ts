import { mapConcurrently } from '../async/concurrency.ts';
import { formatSelector, type Requirement } from '../model/labels.ts';
import type { Outcome } from '../model/result.ts';
import { toFailure } from '../model/status.ts';
import { meetsVersion } from './classifier.ts';
import { shareLists } from './lists.ts';
import { conclude } from './outcome.ts';
import type { Run } from './run.ts';
import { scan } from './scan.ts';
import { fail, type SelectionState, tallyOf } from './tally.ts';
import { noFindings } from './tasks.ts';

/** Each holds a few pages at most. */
const LISTS_AT_ONCE = 4;

/** As upstream, a Classifier lists nothing on a cluster of the wrong version. */
async function checkVersions(tallies: readonly SelectionState[], { source, signal }: Run): Promise<void> {
  let version: Promise<string> | undefined;
  for (const tally of tallies) {
    const { classifier } = tally.spec;
    if (!classifier?.versionConstraints) continue;
    try {
      version ??= source.serverVersion(signal);
      tally.wrongVersion = !(await meetsVersion(classifier, await version));
    } catch (error) {
      fail(tally, toFailure(error));
    }
  }
}

/** The live namespaces that each `namespaceLabels` picks, by its selector string, all from one list. */
async function findNamespaces(tallies: readonly SelectionState[], run: Run): Promise<Map<string, Outcome | undefined>> {
  const wanted = new Map<string, Requirement[]>();
  for (const { namespaceLabels } of tallies.flatMap(({ spec }) => spec.resourceSelectors)) {
    if (namespaceLabels) wanted.set(formatSelector(namespaceLabels), namespaceLabels);
  }
  if (wanted.size === 0) return new Map();
  const searches = Array.from(wanted.values(), (labels) =>
    tallyOf({ resourceSelectors: [{ group: '', version: 'v1', kind: 'Namespace', labels }] }, false, undefined),
  );
  const limits = { ...run.limits, matches: Number.POSITIVE_INFINITY };
  const outcomes = await selectAll(searches, false, { ...run, limits, onProgress: undefined });
  return new Map(Array.from(wanted.keys(), (selector, index) => [selector, outcomes[index]]));
}

function divide(tally: SelectionState, found: Map<string, Outcome | undefined>): void {
  for (const [index, selector] of tally.spec.resourceSelectors.entries()) {
    const picked = selector.namespaceLabels && found.get(formatSelector(selector.namespaceLabels));
    if (picked && !('answer' in picked)) return fail(tally, picked);
    const namespaces = new Set(picked?.answer.matches.map(({ name }): string | undefined => name));
    if (!picked || selector.namespace) namespaces.add(selector.namespace);
    for (const namespace of namespaces) {
      tally.parts.push({ tally, index, selector: { ...selector, namespace }, findings: noFindings() });
    }
  }
}

/** Takes every tally from nothing to its outcome. */
export async function selectAll(tallies: readonly SelectionState[], keepListed: boolean, run: Run): Promise<Outcome[]> {
  await checkVersions(tallies, run);
  const listing = tallies.filter((tally) => !tally.failure && !tally.wrongVersion);
  const namespaces = await findNamespaces(listing, run);
  for (const tally of listing) divide(tally, namespaces);
  const parts = listing.flatMap((tally) => (tally.failure ? [] : tally.parts));
  await mapConcurrently(shareLists(parts), LISTS_AT_ONCE, (list) => scan(list, run));
  return Promise.all(
    tallies.map(async (tally) => {
      await tally.checked;
      return conclude(tally, keepListed, run).catch(toFailure);
    }),
  );
}
