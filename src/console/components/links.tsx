import type { JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { DEFINITION_SECTIONS, type DefinitionType, type Filter, formatPath, shortenId } from '../addresses.ts';
import { formatUrl } from '../api.ts';
import { FilterContext } from './page.tsx';

// These link a name to its page, and keep the filters of the page that they stand on.

export function DefinitionLink({ id, type = 'Selection' }: { id: string; type?: DefinitionType }): JSX.Element {
  const { cluster, namespace, selector } = useContext(FilterContext);
  const filter = { cluster, namespace, selector: type === 'Selection' ? selector : undefined };
  return <a href={formatUrl(formatPath(DEFINITION_SECTIONS[type], id), filter)}>{shortenId(id)}</a>;
}

/** The pages of clusters and namespaces are about policies, so the name of something that writes would empty them. */
function usePolicyFilter(): Filter {
  const filter = useContext(FilterContext);
  return guessType(filter.name ?? '') === 'Selection' ? filter : { ...filter, name: undefined };
}

export function ClusterLink({ id }: { id: string }): JSX.Element {
  const { name, namespace, severity, category } = usePolicyFilter();
  return <a href={formatUrl(formatPath('clusters', id), { name, namespace, severity, category })}>{id}</a>;
}

export function NamespaceLink({ name }: { name?: string }): JSX.Element {
  const filter = usePolicyFilter();
  if (!name) return <i class="muted">no namespace</i>;
  return <a href={formatUrl(formatPath('namespaces', name), { ...filter, namespace: undefined })}>{name}</a>;
}

/** For an id that comes without its type. Every kind but these two only reads, or has a page that leads on. */
export function guessType(id: string): DefinitionType {
  if (id.startsWith('SyncSet/')) return 'SyncSet';
  return id.startsWith('Action/') ? 'Action' : 'Selection';
}
