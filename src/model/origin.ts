import type { Place } from './errors.ts';

export type FieldPath = readonly PropertyKey[];

/** Where a Lua script stands in a user's file. */
export interface ScriptPlace {
  file: string;
  /** The file's line that holds the script's first line. */
  line: number;
  /** The script's line breaks are not the file's (a quoted or folded string), so every line maps to `line`. */
  inline?: boolean;
}

/** Maps the fields of a parsed document back to the file that it came from. */
export interface Origin {
  /** The line of the field's key, or of the nearest ancestor that exists. */
  field(path: FieldPath): Place;
  /** The text of the string at `path`. */
  script(path: FieldPath): ScriptPlace | undefined;
}

/** For a document that a program built. */
export const NO_ORIGIN: Origin = { field: () => ({}), script: () => undefined };

/** `spec.resourceSelectors[0].evaluate` */
export function formatPath(path: FieldPath): string {
  return path
    .map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index ? '.' : ''}${String(key)}`))
    .join('');
}

export interface Script {
  lua: string;
  /** The field that holds it in the user's document. */
  field: string;
  place?: ScriptPlace;
}

/** A blank script is no script. */
export function scriptAt(lua: string | undefined, path: FieldPath, origin: Origin): Script | undefined {
  return lua?.trim() ? { lua, field: formatPath(path), place: origin.script(path) } : undefined;
}

/** A line of a script as a line of the user's file. A script that came from no file is named by its field. */
export function placeInScript(
  { field, place }: Omit<Script, 'lua'>,
  line: number | undefined,
): Place & { file: string } {
  if (!place) return { file: field, line };
  return { file: place.file, line: place.inline || line === undefined ? place.line : place.line + line - 1 };
}
