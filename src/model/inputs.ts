import type { z } from 'zod';
import type { actionSpecSchema } from './documents/action.ts';
import type { resourceSelectorSchema } from './documents/resource-selector.ts';
import type { selectionSpecSchema } from './documents/selection.ts';
import type { syncSetSpecSchema } from './documents/sync-set.ts';

/** A Selection, or an upstream document such as an EventSource, as parsed YAML or JSON. */
export interface DefinitionDocument {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Record<string, string>; annotations?: Record<string, string> };
  spec: object;
}

export type ResourceSelector = z.input<typeof resourceSelectorSchema>;

export interface SyncSet extends DefinitionDocument {
  apiVersion: 'moonsieve.dev/v1';
  kind: 'SyncSet';
  spec: z.input<typeof syncSetSpecSchema>;
}

export interface Action extends DefinitionDocument {
  apiVersion: 'moonsieve.dev/v1';
  kind: 'Action';
  spec: z.input<typeof actionSpecSchema>;
}

export interface Selection extends DefinitionDocument {
  apiVersion: 'moonsieve.dev/v1';
  kind: 'Selection';
  spec: z.input<typeof selectionSpecSchema>;
}
