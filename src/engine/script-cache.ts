import { LRUCache } from 'lru-cache';

const MAX_CHARACTERS = 8 * 1024 * 1024;
/** Even the shortest text costs this much, which bounds the number of entries. */
const ENTRY_CHARACTERS = 4096;

/**
 * Creates a cache for what is compiled from a user's text, such as a script or a pattern. Its `memo(text)` calls `compile`
 * only for a text that it does not have. It is bounded by the length of the texts, and always keeps the latest one.
 */
export function createScriptCache<T extends object>(compile: (text: string) => T): LRUCache<string, T> {
  return new LRUCache<string, T>({
    maxSize: MAX_CHARACTERS,
    sizeCalculation: (_value, text) => Math.min(text.length + ENTRY_CHARACTERS, MAX_CHARACTERS),
    memoMethod: (text) => compile(text),
  });
}
