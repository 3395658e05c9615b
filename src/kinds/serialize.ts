import { type Definition } from '../model/definition.ts';
import type { JsonObject } from '../model/json.ts';
import { formatPath, type ScriptPlace } from '../model/origin.ts';
import { listCelRules, listModules, listScripts } from '../model/selection.ts';
import { parseOutline } from './encrypted-outline.ts';
import { parseDefinition, type parseWithoutGuard } from './parse.ts';
import { listWriteScripts } from './registry.ts';

// Redis and job payloads carry a definition as the document that the user wrote. This file converts to and from that
// form.

/** The user's document, and for each field that holds a script the file and line that the script came from. */
export interface SerializedDefinition {
  name?: string;
  document: JsonObject;
  places?: Record<string, ScriptPlace>;
}

export function serializeDefinition({ name, document, spec, writes }: Definition): Required<SerializedDefinition> {
  const places = [
    ...listScripts(spec),
    ...listModules(spec),
    ...listCelRules(spec),
    ...listWriteScripts(writes),
  ].flatMap(({ field, place }) => (place ? [[field, place] as const] : []));
  return { name, document, places: Object.fromEntries(places) };
}

/**
 * Parses a serialized definition again. An encrypted one gives only its outline, until `decryptDefinition` is called.
 */
export function deserializeDefinition(
  { name, document, places }: SerializedDefinition,
  parse: typeof parseWithoutGuard = parseDefinition,
): Definition {
  if ('encrypted' in document) return parseOutline(document);
  return parse(document, { field: () => ({}), script: (path) => places?.[formatPath(path)] }, name);
}
