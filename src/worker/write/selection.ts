import { explainUnservedKind, tightenSelection } from '../../guard/matches.ts';
import type { ClusterApi } from '../../kube/clusters.ts';
import type { Outcome } from '../../model/result.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import { runWriteSelections } from '../jobs/evaluation.ts';
import type { WriteRun } from './writer.ts';

export interface WriteSelectionOptions {
  /** Makes the selection list fewer objects. It is given the selection as the guard has tightened it. */
  narrow?: (tightened: SelectionSpec) => SelectionSpec;
  /** The outcome keeps the name and version of each listed object, which a writer needs in order to write to it. */
  keepListed?: boolean;
}

/**
 * Runs the selection that a write rests on, such as an Action's selectors or a set's `when`. It lists the objects afresh,
 * under the guard's stricter rules. Returns the selection as it was run, and its outcome.
 */
export async function selectForWrite(
  { context, cluster, definition }: WriteRun,
  api: ClusterApi,
  { narrow, keepListed }: WriteSelectionOptions = {},
): Promise<{ spec: SelectionSpec; outcome: Outcome }> {
  const tightened = tightenSelection(definition.spec, definition.writes);
  const spec = narrow?.(tightened) ?? tightened;
  const outcomes = await runWriteSelections(
    context,
    cluster,
    [{ definition: { ...definition, spec } }],
    api,
    keepListed,
  );
  const outcome = outcomes[0] as Outcome;
  return { spec, outcome: 'reason' in outcome ? explainUnservedKind(outcome) : outcome };
}
