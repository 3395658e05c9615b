const MAX_CHARACTERS = 8 * 1024 * 1024;
/** What even the shortest text costs, which bounds the number of entries. */
const ENTRY_CHARACTERS = 4096;

export interface Recent<T> {
  /** What `make` gave for this text, which is called again only if that has been forgotten. */
  get(text: string, make: () => T): T;
  forget(text: string): void;
}

/** A cache by the text of a script that forgets what was used least recently. */
export function recent<T>(): Recent<T> {
  const entries = new Map<string, T>();
  let characters = 0;
  const forget = (text: string): void => {
    if (entries.delete(text)) characters -= text.length + ENTRY_CHARACTERS;
  };
  const get = (text: string, make: () => T): T => {
    const value = entries.get(text) ?? make();
    forget(text);
    entries.set(text, value);
    characters += text.length + ENTRY_CHARACTERS;
    for (const oldest of entries.keys()) {
      if (characters <= MAX_CHARACTERS || oldest === text) break;
      forget(oldest);
    }
    return value;
  };
  return { get, forget };
}
