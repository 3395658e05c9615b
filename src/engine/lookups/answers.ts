import { MB } from '../../sandbox/protocol.ts';
import type { AnswerQuestion } from '../../sandbox/questions.ts';
import type { LookupPart, SelectionState } from '../selection-state.ts';
import type { FoundEntries, LookupQuery, LookupQuestion } from '../tasks.ts';
import { unpackJson } from './packed-json.ts';
import { compareEntries, type LookupEntry } from './table.ts';

// A lookup's objects stay in the engine's own process. This file answers a running script's questions about them: first
// which objects pass a filter, and then, only for those that the script looks into, their JSON.

/** An answer stops at the object that takes it past this size, and the script asks again for the rest. */
const MAX_OBJECT_BYTES = 4 * MB;

const NEW_LINE = Buffer.from('\n');

function findEntries(
  parts: readonly LookupPart[],
  { filter }: LookupQuery,
): { entries: LookupEntry[]; tested: number } {
  const found = parts.map(({ table }) => table.find(filter));
  // Two selectors of one lookup may hold the same object.
  const entries = found
    .flatMap((it) => it.entries)
    .sort(compareEntries)
    .filter((entry, index, sorted) => entry.key !== sorted[index - 1]?.key);
  return { entries, tested: found.reduce((sum, { tested }) => sum + tested, 0) };
}

/** Returns the function that answers the questions of one task. A question's `from` is an index into `selections`. */
export function createLookupAnswerer(selections: readonly SelectionState[]): AnswerQuestion | undefined {
  if (selections.every(({ lookups }) => lookups.length === 0)) return undefined;
  const byId: LookupEntry[] = [];
  const ids = new Map<LookupEntry, number>();

  function assignId(entry: LookupEntry): number {
    const id = ids.get(entry) ?? byId.push(entry) - 1;
    ids.set(entry, id);
    return id;
  }

  function sendObjects(wanted: readonly number[]): Buffer {
    const lines: Buffer[] = [];
    let bytes = 0;
    for (const id of wanted) {
      if (bytes > MAX_OBJECT_BYTES) break;
      const json = unpackJson((byId[id] as LookupEntry).json);
      lines.push(json, NEW_LINE);
      bytes += json.length;
    }
    return Buffer.concat(lines);
  }

  return (asked) => {
    const question = asked as LookupQuestion;
    if ('objects' in question) return sendObjects(question.objects);
    const parts = (selections[question.from] as SelectionState).lookups.filter(({ name }) => name === question.name);
    const { entries, tested } = findEntries(parts, question);
    const answer: FoundEntries = { ids: entries.map(assignId), tested };
    if (question.withRefs) {
      answer.refs = entries.map(({ apiVersion, kind, namespace, name }) => ({ apiVersion, kind, namespace, name }));
    }
    return Buffer.from(JSON.stringify(answer));
  };
}
