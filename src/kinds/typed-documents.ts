import type { z } from 'zod';
import type { actionSpecSchema, managedSpecSchema } from './action/schema.ts';
import type { exceptionSpecSchema } from './exception/schema.ts';
import type { resourceSelectorSchema } from './selection/resource-selector.ts';
import type { selectionSpecSchema } from './selection/schema.ts';
import type { hiveSyncSetSchema, selectorSyncSetSchema, syncSetSpecSchema } from './syncset/schema.ts';
import type { classifierSpecSchema } from './upstream/classifier.ts';
import type { cleanerSpecSchema } from './upstream/cleaner.ts';
import type { eventSourceSpecSchema, flatSpecSchema, healthCheckSpecSchema } from './upstream/sveltos.ts';

// These are the TypeScript types of the documents that a program passes to the library. They are derived from the
// schemas.

/** A definition of any kind, such as parsed YAML or JSON. Its `spec` is checked only when it is used. */
export interface DefinitionDocument {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Record<string, string>; annotations?: Record<string, string> };
  spec: object;
}

interface TypedDocument<ApiVersion extends string, Kind extends string, Spec extends object>
  extends DefinitionDocument {
  apiVersion: ApiVersion;
  kind: Kind;
  spec: Spec;
}

export type ResourceSelector = z.input<typeof resourceSelectorSchema>;

type SelectionFields = z.input<typeof selectionSpecSchema>;

/** The schema of a set leaves `when` open, since it is validated afterwards, as whichever of two forms it has. */
type SetFields<Schema> = Omit<z.input<Schema>, 'when'> & {
  when?: ResourceSelector | Pick<SelectionFields, 'resourceSelectors' | 'aggregatedSelection' | 'onError'> | undefined;
};

export interface Selection extends TypedDocument<'moonsieve.dev/v1', 'Selection', SelectionFields> {}
export interface SyncSet extends TypedDocument<'moonsieve.dev/v1', 'SyncSet', SetFields<typeof syncSetSpecSchema>> {}
export interface Action extends TypedDocument<'moonsieve.dev/v1', 'Action', z.input<typeof actionSpecSchema>> {}
export interface Exception
  extends TypedDocument<'moonsieve.dev/v1', 'Exception', z.input<typeof exceptionSpecSchema>> {}

type Sveltos = `lib.projectsveltos.io/${string}`;
type Hive = `hive.openshift.io/${string}`;

type KnownDocument =
  | Selection
  | SyncSet
  | Action
  | Exception
  | TypedDocument<Sveltos, 'EventSource', z.input<typeof eventSourceSpecSchema | typeof flatSpecSchema>>
  | TypedDocument<Sveltos, 'HealthCheck', z.input<typeof healthCheckSpecSchema | typeof flatSpecSchema>>
  | TypedDocument<Sveltos, 'Classifier', z.input<typeof classifierSpecSchema>>
  | TypedDocument<`apps.projectsveltos.io/${string}`, 'Cleaner', z.input<typeof cleanerSpecSchema>>
  | TypedDocument<Hive, 'SyncSet', SetFields<typeof hiveSyncSetSchema>>
  | TypedDocument<Hive, 'SelectorSyncSet', SetFields<typeof selectorSyncSetSchema>>
  | TypedDocument<
      `action.open-cluster-management.io/${string}`,
      'ManagedClusterAction',
      z.input<typeof managedSpecSchema>
    >;

/** This lets a document be declared `as const`. */
type DeepReadonly<T> = T extends object ? { readonly [Key in keyof T]: DeepReadonly<T[Key]> } : T;

/**
 * The type of a parameter that takes a definition, where `Kind` is inferred from the argument. If the compiler knows the
 * kind, as it does of a literal, the document must fit that kind's schema. One whose kind is just a string is let through.
 */
export type DocumentOfKind<Kind extends string> = { readonly kind: Kind } & (string extends Kind
  ? DefinitionDocument
  : DeepReadonly<Extract<KnownDocument, { kind: Kind }>>);
