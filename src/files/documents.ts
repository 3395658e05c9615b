import type { Document } from './document.ts';
import { isJson, parseJson } from './json.ts';
import { readText, type TextFile } from './text.ts';

export interface ReadOptions {
  /** Refuse a key that a mapping gives twice. Otherwise the last wins, as in kubectl. */
  uniqueKeys?: boolean;
}

export async function parseDocuments(input: TextFile, { uniqueKeys = false }: ReadOptions = {}): Promise<Document[]> {
  if (isJson(input)) return parseJson(input, uniqueKeys);
  const { parseYaml } = await import('./yaml.ts');
  return parseYaml(input, uniqueKeys);
}

/** The YAML or JSON documents of a file, or of stdin for `-`, without the empty ones. Throws Invalid. */
export async function readDocuments(file: string, options?: ReadOptions): Promise<Document[]> {
  return parseDocuments(await readText(file), options);
}
