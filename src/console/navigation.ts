import { navigate, usePathname, useSearch } from 'wouter-preact/use-browser-location';
import { changeAddress, pickParameters } from './addresses.ts';

// Connects the pages to the address bar. wouter's router is left out, because it decodes a path before it splits it.

export function useParameters<Key extends string>(keys: readonly Key[]): Partial<Record<Key, string>> {
  return pickParameters(useSearch(), keys);
}

/** Returns the function that gives the present address with some parameters changed. */
export function useAddress(): (changes: Record<string, string | undefined>) => string {
  const address = { pathname: usePathname(), search: useSearch() };
  return (changes) => changeAddress(address, changes);
}

export function goTo(address: string): void {
  const { pathname, search } = location;
  if (address !== pathname + search) navigate(address);
  if (location.pathname !== pathname) scrollTo(0, 0);
}

/** Follows a plain click on a link to another page of the console without loading it anew. */
export function followLink(event: MouseEvent): void {
  if (event.defaultPrevented || event.button !== 0) return;
  if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
  const address = (event.target as Element).closest('a')?.getAttribute('href');
  if (!address?.startsWith('/') || address.startsWith('/api/')) return;
  event.preventDefault();
  goTo(address);
}
