import type { Document, ReadOptions } from './document.ts';
import { decode, type Input, readInput, type TextFile } from './input.ts';
import { parseJson } from './json.ts';
import { parseYaml } from './yaml.ts';

/** JSON stays bytes, the form in which the sandbox takes it. YAML is text. */
export type Manifest = Input | TextFile;

const HEAD_LENGTH = 4096;

/** Judged by content, as kubectl judges it. What then stops being JSON is read as YAML from there on. */
function isJson(content: Buffer | string): boolean {
  const head = typeof content === 'string' ? content : content.toString('latin1', 0, HEAD_LENGTH);
  return /^\s*(?:\[\s*)?\{\s*["}]/.test(head);
}

export async function readManifest(path: string): Promise<Manifest> {
  const input = await readInput(path);
  if (isJson(input.bytes)) return input;
  const { file, text } = decode(input);
  return isJson(text) ? { file, bytes: Buffer.from(text) } : { file, text };
}

export async function parseManifest(manifest: Manifest, options: ReadOptions = {}): Promise<Document[]> {
  return 'bytes' in manifest ? parseJson(manifest, options) : parseYaml(manifest, options);
}

/** The YAML or JSON documents of a file, or of stdin for `-`, without the empty ones. Throws Invalid. */
export async function readDocuments(file: string, options?: ReadOptions): Promise<Document[]> {
  return parseManifest(await readManifest(file), options);
}
