import { mapConcurrently } from '../async/concurrency.ts';
import type { Engine, SelectOptions } from '../engine/engine.ts';
import { fitLabelsInUrl } from '../engine/lists.ts';
import { parsePageItems } from '../engine/page-items.ts';
import { findAggregateScript } from '../engine/selection-state.ts';
import type { ClusterApi } from '../kube/clusters.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { hasReason, MoonsieveError, prefixPlace } from '../model/errors.ts';
import { parseExactJson } from '../model/exact-json.ts';
import { describeObject, type KubeObject, objectKey, toObjectRef } from '../model/object.ts';
import type { Match, Outcome } from '../model/result.ts';
import type { SelectionSpec, Selector } from '../model/selection.ts';
import type { Source } from '../model/source.ts';
import { splitIntoBatches } from '../store/commands.ts';

// A snapshot saves whole objects, and a match only names one. These functions run a selection and fetch what it matches.

const REQUESTS_AT_ONCE = 16;

export interface SnapshotSelection {
  engine: Engine;
  api: ClusterApi;
  definition: Definition;
  now: Date;
  cluster: SelectOptions['cluster'];
  onPrint: (text: string) => void;
  onWarning: (message: string) => void;
}

/** Throws unless every object was judged, since a snapshot must not silently lack some. */
async function findMatches(selection: SnapshotSelection, spec: SelectionSpec, source: Source): Promise<Match[]> {
  const { engine, definition, now, cluster, onPrint } = selection;
  const specs = [{ ...spec, collectResources: undefined }];
  const outcome = (
    await engine.select(specs, source, { now, cluster, onPrint: (_, text) => onPrint(text) })
  )[0] as Outcome;
  const id = definitionId(definition);
  if ('reason' in outcome) throw new MoonsieveError(outcome.reason, `${id}: ${outcome.message}`);
  const [first] = outcome.errors;
  if (first)
    throw new MoonsieveError('LuaError', `${id} could not judge every object: ${prefixPlace(first.message, first)}`);
  return outcome.answer.matches;
}

/** Judges each page of a list alone, so the very version that matched is saved, and only one page is in memory. */
async function* selectPageByPage(selection: SnapshotSelection, selector: Selector): AsyncGenerator<KubeObject[]> {
  const { api, definition } = selection;
  const { group, version, kind, exceptKinds, namespace, name } = selector;
  const labels = fitLabelsInUrl(selector.labels);
  const spec = { ...definition.spec, resourceSelectors: [selector] };
  let listed = false;
  try {
    for await (const page of api.list({ group, version, kind, exceptKinds, namespace, name, labels })) {
      listed = true;
      const source: Source = {
        serverVersion: (signal) => api.serverVersion(signal),
        async *list() {
          yield page;
        },
      };
      const keys = new Set((await findMatches(selection, spec, source)).map(objectKey));
      yield keys.size === 0
        ? []
        : parsePageItems(page, parseExactJson).filter((item) => keys.has(objectKey(toObjectRef(item))));
    }
  } catch (error) {
    if (listed || !selector.optional || !hasReason(error, 'KindNotServed')) throw error;
  }
}

/** Runs the whole selection first and then gets each match. This is for a selection that cannot judge a page alone. */
async function* selectThenFetch(selection: SnapshotSelection): AsyncGenerator<KubeObject[]> {
  const { api, definition, onWarning } = selection;
  for (const batch of splitIntoBatches(await findMatches(selection, definition.spec, api), 100)) {
    const found = await mapConcurrently(batch, REQUESTS_AT_ONCE, async (match) => {
      const live = await api.get(match);
      if (live && (match.uid ?? live.metadata?.uid) === live.metadata?.uid) return [live];
      onWarning(`${describeObject(match)} matched, but has since been deleted`);
      return [];
    });
    yield found.flat();
  }
}

/** Yields the objects that a definition matches, a few at a time. An object may come twice. Any failure is thrown. */
export async function* listSelectedObjects(selection: SnapshotSelection): AsyncGenerator<KubeObject[]> {
  const { spec } = selection.definition;
  const { resourceSelectors: selectors } = spec;
  const needsOtherLists = spec.lookups || spec.namespaces || selectors.some(({ namespaceLabels }) => namespaceLabels);
  if (findAggregateScript(spec) || spec.classifier || needsOtherLists) {
    yield* selectThenFetch(selection);
    return;
  }
  // A script that does not compile has to fail even where there is nothing to run it on.
  await selection.engine.check(spec);
  for (const selector of selectors) yield* selectPageByPage(selection, selector);
}
