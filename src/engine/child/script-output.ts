import { isJsonObject, type JsonObject } from '../../model/json.ts';
import { type KubeObject, toObjectRef } from '../../model/object.ts';
import type { Script } from '../../model/origin.ts';
import type { Sandbox } from '../../sandbox/serve.ts';
import { findSecrets, hasUnreadManagedFields, isValuesField, listSecretValues } from '../../secrets/find-secrets.ts';
import { maskTexts } from '../../secrets/masking.ts';
import { maskJson } from '../../secrets/script-values.ts';
import { joinScripts, measurePrintedLine, type PrintedLine, type ScriptFault } from '../tasks.ts';
import type { ScriptLookups } from './lookups.ts';
import { toScriptFault } from './lua-runner.ts';

// This runs in a sandbox process. It masks Secret values in whatever a script prints, raises or returns as a message.

type MessageHolder = { message?: string } | undefined;

/** Everything that a script or CEL rule says leaves the sandbox through this, so that it quotes no Secret it was given or looked up. */
export interface ScriptOutput {
  /** Names the objects that the next run is given. */
  begin(input: readonly JsonObject[]): void;
  print: (text: string) => void;
  /** Notes a collected object that the script built or altered, into which it may have copied a value. `end` masks it. */
  addAltered(holder: { resource: JsonObject }): void;
  /** Masks the `message` of each holder in place. It also masks and sends the printed lines that were kept back. */
  end(holders: readonly MessageHolder[]): void;
}

/** Lists the names of the objects, and the types and keys of their Secrets. A message may well quote those. */
function listPublicWords(input: readonly JsonObject[]): string[] {
  const listKeys = (secret: JsonObject): string[] =>
    Object.entries(secret).flatMap(([field, data]) =>
      isValuesField(field) && isJsonObject(data) ? Object.keys(data) : [],
    );
  return input.flatMap((object) => [
    ...Object.values(toObjectRef(object as KubeObject)),
    ...findSecrets(object).flatMap((secret) => [
      ...listKeys(secret),
      typeof secret.type === 'string' ? secret.type : '',
    ]),
  ]);
}

/** Many runs may read one looked-up object, which is searched only once. */
const lookedUpValues = new WeakMap<JsonObject, string[]>();

function listLookedUpValues(object: JsonObject): string[] {
  const values = lookedUpValues.get(object) ?? listSecretValues(object);
  lookedUpValues.set(object, values);
  return values;
}

/** The selectors of a task judge one object in turn. It is searched again only if one has read its managedFields since. */
let lastInput: { object: JsonObject; isPartial: boolean; values: string[] } | undefined;

function listInputValues(object: JsonObject): string[] {
  const isPartial = hasUnreadManagedFields(object.metadata);
  if (lastInput?.object !== object || lastInput.isPartial !== isPartial) {
    lastInput = { object, isPartial, values: listSecretValues(object) };
  }
  return lastInput.values;
}

/**
 * `code` is the text of the scripts and rules, and `from` is the index of their selector in the task. Lines are sent up
 * to the one that overflows `printRoom`, by which the engine knows that there was more.
 */
export function createScriptOutput(
  sandbox: Sandbox<PrintedLine>,
  code: string,
  from: number,
  printRoom: number,
  lookups?: ScriptLookups,
): ScriptOutput {
  let room = printRoom;
  let input: readonly JsonObject[] = [];
  let values: string[] | undefined;
  let keptBack: { message: string }[] = [];
  const altered: { resource: JsonObject }[] = [];

  // Most runs say nothing, so the input is searched only once there is something to mask.
  const getValues = (): string[] => {
    values = input.length === 1 ? listInputValues(input[0] as JsonObject) : (values ?? input.flatMap(listSecretValues));
    if (!lookups?.objectsRead.size) return values;
    return [...values, ...[...lookups.objectsRead].flatMap(listLookedUpValues)];
  };

  return {
    begin(objects) {
      [input, values, keptBack] = [objects, undefined, []];
    },
    print(line) {
      if (room < 0) return;
      const text = line.slice(0, room + 1);
      room -= measurePrintedLine(line);
      // Masking takes a pass over all the values, so it is done once for all the lines of a run.
      if (keptBack.length > 0 || getValues().length > 0) keptBack.push({ message: text });
      else sandbox.sendNote({ from, text });
    },
    addAltered: (holder) => void altered.push(holder),
    end(holders) {
      const computed = [...keptBack, ...holders].filter(
        (it) => it?.message && !code.includes(it.message),
      ) as typeof keptBack;
      if (computed.length + altered.length > 0 && getValues().length > 0) {
        const publicText = [code, ...new Set(listPublicWords([...input, ...(lookups?.objectsRead ?? [])]))].join('\n');
        const texts = new Set(computed.map(({ message }) => message));
        // The first pass only gathers the objects' texts, so that all of them are masked at once.
        const gather = (text: string): string => texts.add(text) && text;
        for (const { resource } of altered) maskJson(resource, code, { mask: gather });
        const masked = maskTexts([...texts], getValues(), publicText);
        const byText = new Map(Array.from(texts, (text, index) => [text, masked[index] ?? '']));
        const mask = (text: string): string => byText.get(text) ?? '';
        for (const holder of computed) holder.message = mask(holder.message);
        for (const holder of altered) holder.resource = maskJson(holder.resource, code, { mask }) as JsonObject;
      }
      for (const { message } of keptBack) sandbox.sendNote({ from, text: message });
    },
  };
}

/** Runs a script once on `input`, and masks what it prints, what it raises, and the messages in its reply. */
export function runMasked<Reply>(
  { script, printRoom }: { script: Script; printRoom: number },
  sandbox: Sandbox<PrintedLine>,
  input: readonly JsonObject[],
  work: (output: ScriptOutput) => Reply,
  listMessages: (reply: Reply) => MessageHolder[],
  lookups?: ScriptLookups,
): Reply | { fault: ScriptFault } {
  const output = createScriptOutput(sandbox, joinScripts(script), 0, printRoom, lookups);
  output.begin(input);
  try {
    const reply = work(output);
    output.end(listMessages(reply));
    return reply;
  } catch (error) {
    const fault = toScriptFault(error);
    output.end([fault]);
    return { fault };
  }
}
