import type { Json } from '../model/json.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import { parseYaml } from '../yaml/parse.ts';
import { decodeText, type FileBytes, readInput, type TextFile } from './input.ts';
import { parseJson } from './json.ts';

// Reads a file of YAML or JSON as a list of documents, each of which knows the lines that it came from.

/** One parsed YAML or JSON document. `origin` gives the file and line of each of its fields. */
export interface Document {
  value: Json;
  origin: Origin;
}

export interface ReadOptions {
  /** Refuses a key that a mapping gives twice. Otherwise the last wins, as in kubectl. */
  uniqueKeys?: boolean;
  /** Gives a YAML integer beyond 2^53 as a bigint, which `stringifyExactJson` can write. Otherwise it is rounded. */
  exactIntegers?: boolean;
}

/** Returns the origin of the part of a document that stands at `prefix`. */
export function narrowOrigin(origin: Origin, prefix: FieldPath): Origin {
  return {
    field: (path) => origin.field([...prefix, ...path]),
    script: (path) => origin.script([...prefix, ...path]),
  };
}

/**
 * A file that has been read but not parsed. JSON stays as bytes, the form in which the sandbox takes it, and YAML is
 * text.
 */
export type FileContent = FileBytes | TextFile;

const HEAD_LENGTH = 4096;

/**
 * Like kubectl, this goes by the content and not by the file's name. If the JSON stops part way, the rest is read as
 * YAML.
 */
function isJson(content: Buffer | string): boolean {
  const head = typeof content === 'string' ? content : content.toString('latin1', 0, HEAD_LENGTH);
  return /^\s*(?:\[\s*)?\{\s*["}]/.test(head);
}

export async function readFileContent(path: string): Promise<FileContent> {
  const input = await readInput(path);
  if (isJson(input.bytes)) return input;
  const { file, text } = decodeText(input);
  return isJson(text) ? { file, bytes: Buffer.from(text) } : { file, text };
}

export async function parseDocuments(content: FileContent, options: ReadOptions = {}): Promise<Document[]> {
  return 'bytes' in content ? parseJson(content, options) : parseYaml(content, options);
}

/** Reads the YAML or JSON documents of a file, or of stdin for `-`, and leaves out the empty ones. Throws Invalid. */
export async function readDocuments(file: string, options?: ReadOptions): Promise<Document[]> {
  return parseDocuments(await readFileContent(file), options);
}
