import { type ParseOptions, readYaml } from '../yaml/parse.ts';
import type { Document } from './document.ts';
import type { TextFile } from './input.ts';

/** The documents that are not empty. Throws Invalid. */
export function parseYaml({ file, text }: TextFile, options?: ParseOptions): Document[] {
  return [...readYaml(file, text, options)].filter(({ value }) => value !== null);
}
