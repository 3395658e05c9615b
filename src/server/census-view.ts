import type { NamespaceCounts } from '../client/index.ts';
import { fitsCluster } from '../model/cluster.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Gap } from '../model/gaps.ts';
import { formatSelector, matchesLabels } from '../model/labels.ts';
import { DEFAULT_SEVERITY } from '../model/policy-info.ts';
import { reaches } from '../model/reach.ts';
import type { Census, CensusDefinition, CensusEntry } from './census.ts';
import type { Filter } from './schemas/parameters.ts';
import {
  concernsScope,
  createUnknownClusterError,
  findNamed,
  isInScope,
  keepInScope,
  mayBeVisible,
  type Scope,
  widenToToken,
} from './scope.ts';

// A view is the part of a census that one request's scope and filters select. Nothing reads a census but through a view.

/** An entry of the census, as it is within a scope. */
export interface ViewEntry {
  definition: CensusDefinition;
  cluster?: string;
  state?: Gap['state'];
  /** It is absent if there is no answer. */
  byNamespace?: readonly NamespaceCounts[];
  findings: number;
  /** This is the entry itself, with what lies outside the scope. */
  whole: CensusEntry;
}

function concernsEntry(scope: Scope, { byNamespace = [], inventory = [] }: CensusEntry): boolean {
  return byNamespace.some((it) => isInScope(scope, it)) || inventory.some((it) => isInScope(scope, it));
}

function listConcerning(scope: Scope, definition: CensusDefinition, entries = definition.entries): CensusEntry[] {
  return concernsScope(scope, definition) ? entries : entries.filter((entry) => concernsEntry(scope, entry));
}

export class CensusView {
  readonly scope: Scope;
  /** Every definition that the token may know of, whatever the filters. */
  readonly visible: readonly CensusDefinition[];
  /** Those that the filters on definitions select. */
  readonly definitions: readonly CensusDefinition[];
  readonly labelsByCluster: Census['labelsByCluster'];
  readonly #filter: Filter;
  readonly #isClusterSelected = new Map<string, boolean>();

  /** Throws NotFound or UnknownCluster for a filter that names nothing, so that a misspelt one does not read as clean. */
  constructor({ definitions, labelsByCluster }: Census, scope: Scope, filter: Filter) {
    const { name, cluster, severity, category, selector } = filter;
    const tokenScope = widenToToken(scope);
    this.scope = scope;
    this.labelsByCluster = labelsByCluster;
    this.#filter = filter;
    this.visible = definitions.filter((it) => mayBeVisible(scope, it) && listConcerning(tokenScope, it).length > 0);
    const named = findNamed(this.visible, name);
    const runsOnCluster = (definition: CensusDefinition): boolean =>
      listConcerning(tokenScope, definition).some(
        (entry) => entry.cluster && fitsCluster(cluster ?? '', entry.cluster),
      );
    if (cluster !== undefined && !named.some(runsOnCluster)) throw createUnknownClusterError(cluster);
    if (category && !this.visible.some((it) => it.category === category)) {
      throw new MoonsieveError('NotFound', `category: no definition has the category ${category}`);
    }
    const hasSelectedLabels = (definition: CensusDefinition): boolean =>
      listConcerning(tokenScope, definition).some(
        (entry) => entry.cluster && matchesLabels(selector ?? [], labelsByCluster.get(entry.cluster)),
      );
    if (selector && !this.visible.some(hasSelectedLabels)) {
      throw new MoonsieveError(
        'UnknownCluster',
        `selector: nothing runs on a cluster with ${formatSelector(selector)}`,
      );
    }
    this.definitions = named.filter(
      (it) => (!severity || (it.severity ?? DEFAULT_SEVERITY) === severity) && (!category || it.category === category),
    );
  }

  get selections(): CensusDefinition[] {
    return this.definitions.filter(({ type }) => type === 'Selection');
  }

  /** Gives a definition's entries on the selected clusters, whatever their state, so that no filter hides a gap from a total. */
  *listEntries(definition: CensusDefinition, entries = definition.entries): Generator<ViewEntry> {
    const { scope } = this;
    for (const whole of listConcerning(scope, definition, entries)) {
      const { cluster, unjudged } = whole;
      if (!this.#selectsCluster(cluster)) continue;
      const isWholeInScope = scope.namespaces && unjudged && !reaches(unjudged, scope.namespaces);
      const byNamespace = scope.namespaces
        ? whole.byNamespace && keepInScope(scope, whole.byNamespace)
        : whole.byNamespace;
      const findings = byNamespace?.reduce((sum, it) => sum + it.findings, 0) ?? 0;
      yield { definition, cluster, state: isWholeInScope ? undefined : whole.state, byNamespace, findings, whole };
    }
  }

  listGaps(definitions: readonly CensusDefinition[]): ViewEntry[] {
    return definitions.flatMap((it) => [...this.listEntries(it, it.gaps)].filter(({ state }) => state));
  }

  /** Whether the filter `state` lets the entry into a list. */
  isListed({ state, findings }: ViewEntry): boolean {
    const wanted = this.#filter.state;
    if (wanted === 'Findings') return findings > 0;
    if (wanted === 'Clean') return !state && findings === 0;
    return !wanted || state === wanted;
  }

  /** A definition that runs on no cluster is in the view only if no filter on clusters is. */
  #selectsCluster(id: string | undefined): boolean {
    const { cluster, selector } = this.#filter;
    if (cluster === undefined && !selector) return true;
    if (id === undefined) return false;
    const isSelected =
      this.#isClusterSelected.get(id) ??
      ((cluster === undefined || fitsCluster(cluster, id)) &&
        matchesLabels(selector ?? [], this.labelsByCluster.get(id)));
    this.#isClusterSelected.set(id, isSelected);
    return isSelected;
  }
}
