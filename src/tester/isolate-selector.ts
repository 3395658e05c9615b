import { listScripts, type SelectionSpec, type Selector } from '../model/selection.ts';
import type { Source } from '../model/source.ts';

// `check` and `--explain` run one selector on objects of their own choosing, while its scripts' lookups must still hold
// all of theirs. Both may be of one kind, and the engine would then read a single list for the two.

/** The engine keeps lists apart that differ in `exceptKinds`. No kind has this name, so it leaves none out. */
const MARKER = '(chosen objects)';

/** Returns a spec with just `selector` and what its scripts can read of `spec`, and a source that gives it only `chosen`. */
export function isolateSelector(
  spec: SelectionSpec,
  selector: Selector,
  chosen: Pick<Source, 'list'>,
  rest: Source,
): { spec: SelectionSpec; source: Source } {
  const { upstream, parameters, modules, lookups } = spec;
  const resourceSelectors = [{ ...selector, exceptKinds: [...(selector.exceptKinds ?? []), MARKER] }];
  const hasScript = listScripts({ resourceSelectors }).length > 0;
  return {
    spec: { resourceSelectors, upstream, onError: 'Skip', ...(hasScript && { parameters, modules, lookups }) },
    source: {
      list: (query, signal) => (query.exceptKinds?.includes(MARKER) ? chosen : rest).list(query, signal),
      serverVersion: (signal) => rest.serverVersion(signal),
      readLogs: rest.readLogs,
    },
  };
}
