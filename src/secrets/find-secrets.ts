import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';

// This file finds Secrets wherever they are: on their own, inside another object such as a ManifestWork, or in a
// string that contains a manifest, such as kubectl's last-applied annotation.

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Whether the API server stores this object as a Secret. */
export function isSecret({ apiVersion, kind }: JsonObject): boolean {
  return kind === 'Secret' && !(typeof apiVersion === 'string' && apiVersion.includes('/'));
}

/**
 * Whether a kind or a resource name refers to Secrets. Unlike `isSecret`, it accepts misspellings such as `core/v1`,
 * since the values are real all the same.
 */
export function refersToSecret(resource: unknown, apiVersion: unknown = ''): boolean {
  if (typeof resource !== 'string') return false;
  return /^secrets?(?:[./ ](?:core|v\d\w*)?)*$/i.test(
    `${resource} ${typeof apiVersion === 'string' ? apiVersion : ''}`,
  );
}

/** The items of a SecretList need not name their kind. Returns such a list with items that do, and anything else as it is. */
export function addKindToListedSecrets(object: JsonObject): JsonObject {
  if (object.kind !== 'SecretList' || !Array.isArray(object.items)) return object;
  return { ...object, items: object.items.map((item) => (isJsonObject(item) ? { ...item, kind: 'Secret' } : item)) };
}

/** Whether a field of a Secret holds its values. A nested Secret is not validated, so its spelling may be off. */
export function isValuesField(field: string): boolean {
  return /^(?:string_?)?data$/i.test(field);
}

/** Lists every string and number in a value, at any depth. */
export function listScalars(value: Json | undefined): string[] {
  const scalars: string[] = [];
  for (const pending = [value]; pending.length > 0; ) {
    const next = pending.pop();
    if (next === undefined || next === null) continue;
    if (typeof next !== 'object') scalars.push(String(next));
    else for (const child of Object.values(next).reverse()) pending.push(child);
  }
  return scalars;
}

/** Returns where a line of YAML has its key or value, after the indentation and any dashes of a list. */
function findColumn(line: string): number {
  return line.search(/[^ -]/);
}

function listKindLines(lines: readonly string[], kind: string): string[] {
  const declaresKind = new RegExp(`\\bkind["']?: *["']?${kind}["']? *(?:[,}#]|$)`);
  return lines.filter((line) => declaresKind.test(line));
}

/** Lists the values under each `data` or `stringData` key that is indented like the fields of a Secret. */
function readValuesInYaml(lines: readonly string[], isSecretColumn: (column: number) => boolean): string[] {
  const values: string[] = [];
  let blockColumn = Number.POSITIVE_INFINITY;
  for (const line of lines) {
    const column = findColumn(line);
    if (column < 0) continue;
    const [, key = '', rest = line] = /^[ -]*["']?([-\w.]+)["']?:(?: (.*))?$/.exec(line) ?? [];
    if (column <= blockColumn)
      blockColumn = isSecretColumn(column) && isValuesField(key) ? column : Number.POSITIVE_INFINITY;
    if (column >= blockColumn && !(key && rest === line)) values.push(rest.trim().replace(/^["']|["']$/g, ''));
  }
  return values.filter((value) => !/^(?:\{\}|null|[|>][-+]?|)$/.test(value));
}

/**
 * Reads YAML line by line, because the text may be a template that no parser accepts. Each Secret that it returns has
 * only the values that were found.
 */
function findSecretsInYaml(text: string): JsonObject[] {
  return text.split(/^---/m).flatMap((document) => {
    const lines = document.split(/\r?\n/);
    const secretLines = listKindLines(lines, 'Secret');
    const columns = new Set(secretLines.map(findColumn));
    // The items of a SecretList need not name their kind, so whatever is indented further than its `kind` counts.
    const [listLine] = listKindLines(lines, 'SecretList');
    const listColumn = listLine ? findColumn(listLine) : Number.POSITIVE_INFINITY;
    const flowItemLines = listLine ? lines.filter((line) => /[{,] *["']?\w+["']?:/.test(line)) : [];
    const inFlowStyle = [...secretLines, ...flowItemLines].filter((line) => /\b(?:data|stringData)["']?:/.test(line));
    const inBlockStyle = readValuesInYaml(lines, (column) => columns.has(column) || column > listColumn);
    const data = [...inFlowStyle, ...inBlockStyle];
    return data.length > 0 ? [{ kind: 'Secret', data }] : [];
  });
}

function findSecretsInText(text: string): JsonObject[] {
  try {
    return findSecrets(JSON.parse(text) as Json);
  } catch {
    return findSecretsInYaml(text);
  }
}

/** A Secret's last-applied annotation holds its values, perhaps earlier ones, even if it does not parse or name its kind. */
function readLastApplied({ metadata }: JsonObject): JsonObject[] {
  const text = isJsonObject(metadata) && isJsonObject(metadata.annotations) && metadata.annotations[LAST_APPLIED];
  if (typeof text !== 'string') return [];
  try {
    return [JSON.parse(text) as Json].filter(isJsonObject);
  } catch {
    return [{ stringData: text }];
  }
}

/** A sandbox process parses managedFields when they are first read. Until then, nothing can have quoted them. */
export function hasUnreadManagedFields(metadata: Json | undefined): boolean {
  return isJsonObject(metadata) && Object.getOwnPropertyDescriptor(metadata, 'managedFields')?.get !== undefined;
}

/** An API server accepts objects so deep that recursion would overflow the stack. */
const MAX_RECURSION = 200;

/**
 * This visits every value of each object that a script says anything about, so it allocates nothing on the way. What lies
 * too deep is added to `unvisited`.
 */
function collectSecrets(
  value: Json | undefined,
  found: JsonObject[],
  unvisited: (Json | undefined)[],
  depth: number,
): void {
  if (depth > MAX_RECURSION) {
    unvisited.push(value);
  } else if (typeof value === 'string') {
    if (value.includes('Secret')) found.push(...findSecretsInText(value));
  } else if (Array.isArray(value)) {
    for (const item of value) collectSecrets(item, found, unvisited, depth + 1);
  } else if (isJsonObject(value)) {
    if (refersToSecret(value.kind, value.apiVersion)) found.push(value, ...readLastApplied(value));
    const object = addKindToListedSecrets(value);
    // managedFields' `fieldsV1` is the larger part of many an object, and holds only the names of fields.
    const skipped = object.fieldsType === 'FieldsV1' ? 'fieldsV1' : undefined;
    for (const field in object) {
      if (field === skipped || (field === 'managedFields' && hasUnreadManagedFields(object))) continue;
      collectSecrets(object[field], found, unvisited, depth + 1);
    }
  }
}

/** Lists the Secrets at any depth of a value, which may itself be one. A mere reference to a Secret is listed too. */
export function findSecrets(value: Json | undefined): JsonObject[] {
  const found: JsonObject[] = [];
  const unvisited = [value];
  for (const part of unvisited) collectSecrets(part, found, unvisited, 0);
  return found;
}

/** Lists the values of one Secret, as they are written. */
export function listOwnValues(secret: JsonObject): string[] {
  return Object.entries(secret).flatMap(([field, values]) => (isValuesField(field) ? listScalars(values) : []));
}

/** Whether there is a Secret with values at any depth. */
export function hasSecretValues(value: Json | undefined): boolean {
  return findSecrets(value).some((secret) => listOwnValues(secret).length > 0);
}

/** Lists the values of the Secrets at any depth, each both in base64 and decoded. */
export function listSecretValues(value: Json | undefined): string[] {
  return findSecrets(value).flatMap((secret) =>
    Object.entries(secret).flatMap(([field, values]) => {
      if (!isValuesField(field)) return [];
      const recode = (text: string): string =>
        field === 'data' ? Buffer.from(text, 'base64').toString() : Buffer.from(text).toString('base64');
      return listScalars(values).flatMap((text) => [text, recode(text)]);
    }),
  );
}
