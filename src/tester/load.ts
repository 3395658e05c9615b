import { z } from 'zod';
import type { LoadedDefinition } from '../files/definitions.ts';
import { findDefinitions } from '../files/definitions.ts';
import { wrapBareSelector } from '../files/resolve.ts';
import { rememberOrigin } from '../kinds/document-origins.ts';
import { isBareSelector } from '../kinds/parse.ts';
import type { DefinitionDocument } from '../kinds/typed-documents.ts';
import type { JsonObject } from '../model/json.ts';
import { validate } from '../model/validate.ts';

// The public `load` function of `moonsieve/policy`.

export interface LoadOptions {
  /** It says what a `.lua` file selects, such as `apps/v1/Deployment`, as the CLI's `--kind` does. */
  kind?: string;
  /** `require` looks in these folders for a module that is not beside its policy, as with `--lua-path`. */
  luaPath?: readonly string[];
}

const argumentsSchema = z.object({
  path: z.string().min(1, 'cannot be empty'),
  options: z.strictObject({ kind: z.string().optional(), luaPath: z.array(z.string()).optional() }),
});

/** Wraps a bare selector in a Selection, which is the only way for it to keep the name that its file gave it. */
export function toDocument({ definition: { name, document }, origin }: LoadedDefinition): JsonObject {
  if (!isBareSelector(document)) {
    rememberOrigin(document, origin);
    return document;
  }
  const selection = wrapBareSelector(document, origin, name);
  rememberOrigin(selection.value, selection.origin);
  return selection.value;
}

/**
 * Reads the definitions in a file, a folder, a bundled policy or a pack as the CLI does, for `evaluate` and the client.
 * Rejects as Invalid, with the file and line, if any of them is invalid or there are none.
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
