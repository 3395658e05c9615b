import type { Place } from './errors.ts';
import type { JsonObject } from './json.ts';

// Traces a field of a parsed document, or a line of a Lua script inside it, back to a line of the user's file.

export type FieldPath = readonly PropertyKey[];

/** Where a Lua script stands in a user's file. */
export interface ScriptPlace {
  file: string;
  /** The file's line that holds the script's first line. */
  line: number;
  /**
   * The script is a quoted or folded string, whose line breaks are not the file's, so each of its lines maps to `line`.
   */
  inline?: boolean;
}

/** Maps the fields of a parsed document back to the file that it came from. */
export interface Origin {
  /** Returns the line of the field's key, or of the nearest ancestor that exists. */
  field(path: FieldPath): Place;
  /** Returns where the text of the string at `path` starts. */
  script(path: FieldPath): ScriptPlace | undefined;
}

/** The origin of a document that a program built, which has no file. */
export const NO_ORIGIN: Origin = { field: () => ({}), script: () => undefined };

/** Writes a path as messages show it, as in `spec.resourceSelectors[0].evaluate`. */
export function formatPath(path: FieldPath): string {
  return path
    .map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index ? '.' : ''}${String(key)}`))
    .join('');
}

export interface Script {
  lua: string;
  /** The field that contains the script in the user's document. */
  field: string;
  place?: ScriptPlace;
  /** It is present if the script's definition has modules or parameters. */
  scope?: ScriptScope;
}

/** What a script can reach of the definition that it is part of. */
export interface ScriptScope {
  modules: { name: string; script: Script }[];
  parameters?: JsonObject;
}

/**
 * A script and its modules are numbered as one text, so that one number says where a run is. The script's own lines come
 * first, and then each module has a block of this many.
 */
const LINES_PER_MODULE = 2 ** 24;

/** Returns what is added to the lines of the module at this index of a scope. */
export const getModuleLineOffset = (index: number): number => (index + 1) * LINES_PER_MODULE;

/** Returns the line within the text of the script or module that it lies in. */
export const toOwnLine = (line: number): number => line % LINES_PER_MODULE;

/** Returns the script itself, or the module of it, in which a line of a run lies, and the line within that text. */
export function resolveScriptLine<T extends Omit<Script, 'lua'>>(
  script: T,
  line: number,
): { script: T | Script; line: number } {
  const module = script.scope?.modules[Math.floor(line / LINES_PER_MODULE) - 1];
  return { script: module?.script ?? script, line: toOwnLine(line) };
}

/** Returns the script together with its place in the file, or undefined if it is blank. */
export function toScript(lua: string | undefined, path: FieldPath, origin: Origin): Script | undefined {
  return lua?.trim() ? { lua, field: formatPath(path), place: origin.script(path) } : undefined;
}

/**
 * Turns a line of a script, or of one of its modules, into a line of the user's file. A script that came from no file is
 * named by its field.
 */
export function locateScriptLine(code: Omit<Script, 'lua'>, runLine: number | undefined): Place & { file: string } {
  const { script, line } = runLine === undefined ? { script: code, line: runLine } : resolveScriptLine(code, runLine);
  const { field, place } = script;
  if (!place) return { file: field, line };
  return { file: place.file, line: place.inline || line === undefined ? place.line : place.line + line - 1 };
}

const LINE_FEED = 0x0a;
const RETURN = 0x0d;

/** The index remembers the line number once in this many characters, so that a look-up reads no more than that. */
const BLOCK_LENGTH = 512;

/** Gives the line that holds the character, or the byte, at an offset. */
export type LineLocator = (offset: number) => Required<Place>;

/**
 * Returns a function that finds the line of an offset. It counts the line breaks once, and only as far as it is asked
 * to.
 */
export function indexLines(file: string, content: string | Buffer): LineLocator {
  const readCode = typeof content === 'string' ? (at: number) => content.charCodeAt(at) : (at: number) => content[at];
  const firstLines = [1];
  const firstBreak = Math.min(...['\n', '\r'].map((mark) => content.indexOf(mark)).filter((at) => at >= 0));

  function countLines(block: number, end: number): number {
    let line = firstLines[block] ?? 1;
    for (let at = block * BLOCK_LENGTH; at < end; at++) {
      const code = readCode(at);
      if (code === LINE_FEED || (code === RETURN && readCode(at + 1) !== LINE_FEED)) line++;
    }
    return line;
  }

  return (offset) => {
    // Minified JSON is one line of many megabytes.
    if (offset <= firstBreak) return { file, line: 1 };
    const block = Math.floor(offset / BLOCK_LENGTH);
    for (let next = firstLines.length; next <= block; next++) {
      firstLines.push(countLines(next - 1, next * BLOCK_LENGTH));
    }
    return { file, line: countLines(block, offset) };
  };
}
