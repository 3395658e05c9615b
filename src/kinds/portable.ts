import { type Definition } from '../model/definition.ts';
import type { JsonObject } from '../model/json.ts';
import { formatPath, type ScriptPlace } from '../model/origin.ts';
import { listCelRules, listScripts } from '../model/selection.ts';
import { parseOutline } from './outline.ts';
import { parseDefinition, type parseWithoutGuard } from './parse.ts';
import { listWriteScripts } from './registry.ts';

/** A definition as it travels through Redis: the user's document, and where its scripts stood, by field. */
export interface SerializedDefinition {
  name?: string;
  document: JsonObject;
  places?: Record<string, ScriptPlace>;
}

export function serializeDefinition({ name, document, spec, writes }: Definition): Required<SerializedDefinition> {
  const places = [...listScripts(spec), ...listCelRules(spec), ...listWriteScripts(writes)].flatMap(
    ({ field, place }) => (place ? [[field, place] as const] : []),
  );
  return { name, document, places: Object.fromEntries(places) };
}

export function deserializeDefinition(
  { name, document, places }: SerializedDefinition,
  parse: typeof parseWithoutGuard = parseDefinition,
): Definition {
  if ('encrypted' in document) return parseOutline(document);
  return parse(document, { field: () => ({}), script: (path) => places?.[formatPath(path)] }, name);
}
