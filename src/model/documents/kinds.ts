import type { SpecReader } from './envelope.ts';
import { readSelection } from './selection.ts';

export interface DocumentKind {
  group: string;
  kind: string;
  /** Absent when layouts are told apart by shape, whatever the version says. */
  version?: string;
  read: SpecReader;
}

export const DOCUMENT_KINDS: readonly DocumentKind[] = [
  { group: 'moonsieve.dev', version: 'v1', kind: 'Selection', read: readSelection },
];
