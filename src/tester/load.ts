import { z } from 'zod';
import { findDefinitions } from '../files/definitions.ts';
import type { LoadedDefinition } from '../files/document.ts';
import type { DefinitionDocument } from '../kinds/inputs.ts';
import { rememberOrigin } from '../kinds/loaded.ts';
import { isBareSelector } from '../kinds/parse.ts';
import type { JsonObject } from '../model/json.ts';
import type { FieldPath } from '../model/origin.ts';
import { validate } from '../model/validate.ts';

export interface LoadOptions {
  /** What a `.lua` file selects, such as `apps/v1/Deployment`. It is the CLI's `--kind`. */
  kind?: string;
}

const argumentsSchema = z.object({
  path: z.string().min(1, 'cannot be empty'),
  options: z.strictObject({ kind: z.string().optional() }),
});

/** A bare selector becomes a Selection, which is the only way for it to keep the name of its file. */
function toDocument({ definition: { name, document }, origin }: LoadedDefinition): JsonObject {
  if (!isBareSelector(document)) {
    rememberOrigin(document, origin);
    return document;
  }
  const spec = { resourceSelectors: [document] };
  const selection = { apiVersion: 'moonsieve.dev/v1', kind: 'Selection', metadata: { name }, spec };
  // The file has no `spec.resourceSelectors[0]`.
  const unwrap = (path: FieldPath): FieldPath => path.slice(3);
  rememberOrigin(selection, {
    field: (path) => origin.field(unwrap(path)),
    script: (path) => origin.script(unwrap(path)),
  });
  return selection;
}

/**
 * Reads the definitions in a file, a folder or a bundled policy as the CLI does, for `evaluate` and the client.
 * Rejects as Invalid, with the file and line, if any of them is at fault or there are none.
 */
export async function load(
  path: string,
  options: LoadOptions = {},
): Promise<[DefinitionDocument, ...DefinitionDocument[]]> {
  validate(argumentsSchema, { path, options });
  const onWarning = (message: string): void => console.error('warning: %s', message);
  const documents: unknown[] = (await findDefinitions([path], { ...options, onWarning })).map(toDocument);
  return documents as [DefinitionDocument, ...DefinitionDocument[]];
}
