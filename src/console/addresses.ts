import { formatUrl } from './api.ts';

// Spells the console's addresses, and reads them back. A name may hold any character.

export const FILTER_KEYS = ['name', 'cluster', 'namespace', 'selector', 'severity', 'category', 'state'] as const;

export type FilterKey = (typeof FILTER_KEYS)[number];

/** The filters have the same names in the address bar as in the API. */
export type Filter = Partial<Record<FilterKey, string>>;

export const DEFINITION_SECTIONS = { Selection: 'policies', SyncSet: 'syncsets', Action: 'actions' } as const;

export type DefinitionType = keyof typeof DEFINITION_SECTIONS;

/** A browser resolves `.` and `..` in a path even if they are escaped, so a name of only dots gets two more. */
function encodeSegment(name: string): string {
  return /^\.+$/.test(name) ? `..${name}` : encodeURIComponent(name);
}

export function formatPath(section: string, name: string): string {
  const segments = section === 'clusters' ? [name] : name.split('/');
  return `/${section}/${segments.map(encodeSegment).join('/')}`;
}

/** Returns undefined if the path has a broken escape. */
export function parsePath(path: string): { section: string; name: string } | undefined {
  const [section = '', ...segments] = path.replace(/^\/|\/$/g, '').split('/');
  try {
    const name = segments.map((it) => (/^\.{3,}$/.test(it) ? it.slice(2) : decodeURIComponent(it))).join('/');
    return { section, name };
  } catch {
    return undefined;
  }
}

/** `KIND/NAME` would also select the namesakes in every namespace, and `KIND//NAME` selects only the one without. */
export function toExactName(id: string): string {
  return id.replace(/^([^/]+)\/([^/]+)$/, '$1//$2');
}

/** Leaves out the kind where it goes without saying. */
export function shortenId(id: string): string {
  return id.replace('//', '/').replace(/^(Selection|SyncSet|Action)\//, '');
}

export function pickParameters<Key extends string>(search: string, keys: readonly Key[]): Partial<Record<Key, string>> {
  const parameters = new URLSearchParams(search);
  const entries = keys.map((key) => [key, parameters.get(key)]).filter(([, value]) => value);
  return Object.fromEntries(entries);
}

/** These hold the places in a page's lists. A place means nothing under another filter. */
export const FIRST_PAGES = { cursor: undefined, runs: undefined };

/** Returns the present address with some parameters changed. An empty one is taken out. */
export function changeAddress(
  { pathname, search }: { pathname: string; search: string },
  changes: Record<string, string | undefined>,
): string {
  return formatUrl(pathname, { ...Object.fromEntries(new URLSearchParams(search)), ...changes });
}
