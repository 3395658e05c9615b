import { isJsonObject, type JsonObject } from '../model/json.ts';
import { NO_ORIGIN, type Origin } from '../model/origin.ts';

// A program gets plain documents from `load`, which it may print, store or change. Their files and lines are kept
// beside them, so that a script's error still names those when a document comes back through `evaluate` or the client.

/** The map is keyed by a document's `spec`, so that it also finds a shallow copy such as `{...document, metadata}`. */
const origins = new WeakMap<JsonObject, Origin>();

export function rememberOrigin({ spec }: { spec?: unknown }, origin: Origin): void {
  if (isJsonObject(spec)) origins.set(spec, origin);
}

/** Returns the origin of a document that `load` gave, and for any other value one that names no file. */
export function recallOrigin(document: unknown): Origin {
  return (isJsonObject(document) && isJsonObject(document.spec) && origins.get(document.spec)) || NO_ORIGIN;
}
