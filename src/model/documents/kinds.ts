import { readAction, readManagedClusterAction } from './action.ts';
import { readClassifier } from './classifier.ts';
import { readCleaner } from './cleaner.ts';
import type { SpecReader } from './envelope.ts';
import { readEventSource } from './event-source.ts';
import { readHealthCheck } from './health-check.ts';
import { readSelection } from './selection.ts';
import { readHiveSyncSet, readSelectorSyncSet, readSyncSet } from './sync-set.ts';

export interface DocumentKind {
  group: string;
  kind: string;
  /** Absent when layouts are told apart by shape, whatever the version says. */
  version?: string;
  read: SpecReader;
}

export const DOCUMENT_KINDS: readonly DocumentKind[] = [
  { group: 'moonsieve.dev', version: 'v1', kind: 'Selection', read: readSelection },
  { group: 'moonsieve.dev', version: 'v1', kind: 'SyncSet', read: readSyncSet },
  { group: 'moonsieve.dev', version: 'v1', kind: 'Action', read: readAction },
  { group: 'lib.projectsveltos.io', kind: 'EventSource', read: readEventSource },
  { group: 'lib.projectsveltos.io', kind: 'HealthCheck', read: readHealthCheck },
  { group: 'lib.projectsveltos.io', kind: 'Classifier', read: readClassifier },
  { group: 'apps.projectsveltos.io', kind: 'Cleaner', read: readCleaner },
  { group: 'hive.openshift.io', kind: 'SyncSet', read: readHiveSyncSet },
  { group: 'hive.openshift.io', kind: 'SelectorSyncSet', read: readSelectorSyncSet },
  { group: 'action.open-cluster-management.io', kind: 'ManagedClusterAction', read: readManagedClusterAction },
];
