import type { DefinitionDocument } from '../../src/client/index.ts';

/** The spec of an Exception that takes the ConfigMap `a` out of the policy `x`, unless `fields` say otherwise. */
export const exceptionSpec = (fields: object = {}) => ({
  policies: ['x'],
  objects: [{ kind: 'ConfigMap', name: 'a' }],
  reason: 'Known.',
  ...fields,
});

export const exception = (fields?: object, name = 'known'): DefinitionDocument => ({
  apiVersion: 'moonsieve.dev/v1',
  kind: 'Exception',
  metadata: { name },
  spec: exceptionSpec(fields),
});

/** The hash in which workers and readers find the Exceptions. */
export const EXCEPTIONS_KEY = '{moonsieve}:store:exceptions';
