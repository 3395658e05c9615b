import { MoonsieveError } from './errors.ts';
import { isJsonObject, type Json } from './json.ts';

// This file implements the small part of Go's template syntax that a set may use: variables for a cluster's name,
// namespace and labels. As in Go, an "action" here is one `{{ … }}`.

export const TEMPLATE_ANNOTATION = 'projectsveltos.io/template';

/** Sveltos reads fields of `.Cluster`, and Hive has the one function `fromCDLabel`. */
export type TemplateDialect = 'Sveltos' | 'Hive';

export type TemplateVariable = { field: 'name' | 'namespace' } | { label: string; optional?: true };

const ALLOWED: Record<TemplateDialect, string> = {
  Sveltos: '.Cluster.metadata.name, .namespace, .labels.KEY and index .Cluster.metadata.labels "KEY"',
  Hive: 'fromCDLabel "KEY"',
};

const MAX_QUOTED = 80;
const KEY = /"([^"\\]*)"|`([^`]*)`/g;
const KEYS = String.raw`((?:\s+(?:${KEY.source}))+)`;
const FIELDS = /^(?:\.[A-Za-z_]\w*)+$/;
const INDEX = new RegExp(String.raw`^index\s+((?:\.[A-Za-z_]\w*)+)${KEYS}$`);
const FROM_LABEL = new RegExp(`^fromCDLabel${KEYS}$`);
const TRIMS_BEFORE = /^\{\{-[ \t\r\n]/;
const TRIMS_AFTER = /[ \t\r\n]-\}\}$/;
const COMMENT = /^\/\*(?:(?!\*\/).)*\*\/$/s;

const listQuotedKeys = (text = ''): string[] =>
  Array.from(text.matchAll(KEY), ([, quoted, raw]) => quoted ?? raw ?? '');

function parseVariable(action: string, dialect: TemplateDialect): TemplateVariable | undefined {
  if (dialect === 'Hive') {
    const [label, ...more] = listQuotedKeys(FROM_LABEL.exec(action)?.[1]);
    return label === undefined || more.length > 0 ? undefined : { label, optional: true };
  }
  const [, fields = '', keys] = FIELDS.exec(action) ? ['', action] : (INDEX.exec(action) ?? []);
  const [root, metadata, field, label, ...more] = [...fields.split('.').slice(1), ...listQuotedKeys(keys)];
  if (root !== 'Cluster' || metadata !== 'metadata' || more.length > 0) return undefined;
  if (label !== undefined) return field === 'labels' ? { label } : undefined;
  return field === 'name' || field === 'namespace' ? { field } : undefined;
}

function renderAction(
  whole: string,
  dialect: TemplateDialect,
  replace: (variable: TemplateVariable) => string,
): string {
  const action = whole.slice(TRIMS_BEFORE.test(whole) ? 3 : 2, TRIMS_AFTER.test(whole) ? -3 : -2).trim();
  const isClosed = whole.endsWith('}}');
  if (isClosed && COMMENT.test(action)) return '';
  const variable = isClosed && parseVariable(action, dialect);
  if (variable) return replace(variable);
  const shown = JSON.stringify(whole.slice(0, MAX_QUOTED));
  throw new MoonsieveError('Invalid', `${shown} is not supported: a template may only use ${ALLOWED[dialect]}`);
}

/**
 * Replaces each `{{ … }}` by what `replace` gives for its variable, and a comment by nothing. As in Go, `{{- ` and ` -}}`
 * also take the white space beside them. Throws Invalid for any other construct.
 */
export function replaceVariables(
  text: string,
  dialect: TemplateDialect,
  replace: (variable: TemplateVariable) => string,
): string {
  // Text and actions alternate.
  const parts = text.split(/(\{\{.*?(?:\}\}|$))/s);
  const rendered = parts.map((part, index) => {
    if (index % 2 === 1) return renderAction(part, dialect, replace);
    const rest = TRIMS_AFTER.test(parts[index - 1] ?? '') ? part.replace(/^[ \t\r\n]+/, '') : part;
    return TRIMS_BEFORE.test(parts[index + 1] ?? '') ? rest.replace(/(?<![ \t\r\n])[ \t\r\n]+$/, '') : rest;
  });
  return rendered.join('');
}

/** Changes only string values, so the structure stays. Throws Invalid if `change` would alter a key. */
export function mapStrings<T extends Json>(value: T, change: (text: string) => string): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change)) as T;
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value).map(([key, field]) => {
    if (change(key) === key) return [key, mapStrings(field, change)];
    throw new MoonsieveError('Invalid', 'a template variable stands in a key, and may only stand in a value');
  });
  return Object.fromEntries(entries) as T;
}
