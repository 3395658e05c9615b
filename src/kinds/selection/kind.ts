import type { Kind } from '../kind.ts';
import { readClassifier } from '../upstream/classifier.ts';
import { readCleaner } from '../upstream/cleaner.ts';
import { readEventSource, readHealthCheck } from '../upstream/sveltos.ts';
import { readSelection } from './schema.ts';

/** A Selection reads a cluster and reports the objects that match. It writes nothing. */
export const selectionKind: Kind = {
  documents: [
    { group: 'moonsieve.dev', version: 'v1', kind: 'Selection', read: readSelection },
    { group: 'lib.projectsveltos.io', kind: 'EventSource', read: readEventSource },
    { group: 'lib.projectsveltos.io', kind: 'HealthCheck', read: readHealthCheck },
    { group: 'lib.projectsveltos.io', kind: 'Classifier', read: readClassifier },
    { group: 'apps.projectsveltos.io', kind: 'Cleaner', read: readCleaner },
  ],
  queue: 'reconcile',
  readsClusterLabels: false,
  prunesOnRemoval: () => false,
  pinsTargets: () => false,
  presentResult: (result) => result,
  outlineFields: [],
};
