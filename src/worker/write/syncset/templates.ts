import { randomBytes } from 'node:crypto';
import type { Document } from '../../../files/documents.ts';
import { parseDocuments } from '../../../files/documents.ts';
import type { TextFile } from '../../../files/input.ts';
import { parseClusterId } from '../../../model/cluster.ts';
import { MoonsieveError } from '../../../model/errors.ts';
import type { Labels } from '../../../model/labels.ts';
import { mapStrings, replaceVariables, type TemplateDialect, type TemplateVariable } from '../../../model/template.ts';

// This file fills in the template variables of a set's content with the name and labels of the target cluster.

export type VariableLookup = (variable: TemplateVariable) => string;

/**
 * Returns the function that gives each template variable its value on a cluster. `labels` is absent for a cluster that
 * is not registered. As in Hive, `fromCDLabel` gives "" for a missing label.
 */
export function createVariableLookup(cluster: string, labels: Labels | undefined): VariableLookup {
  return (variable) => {
    if ('field' in variable) {
      const value = parseClusterId(cluster)[variable.field];
      if (value !== undefined) return value;
      throw new MoonsieveError(
        'Invalid',
        `a template uses the namespace of cluster ${cluster}, and a context has none`,
      );
    }
    const { label, optional } = variable;
    if (labels && (Object.hasOwn(labels, label) || optional))
      return Object.hasOwn(labels, label) ? (labels[label] ?? '') : '';
    const missing = `a template uses the label ${JSON.stringify(label)}, which cluster ${cluster} does not have`;
    throw new MoonsieveError('Invalid', `${missing}: set it with moonsieve cluster label`);
  };
}

/**
 * Parses YAML or JSON text that may be a template. The parser sees a plain word in place of each variable, and the values
 * go into the parsed strings afterwards, so that none of them can be read as syntax, or as a number.
 */
export async function parseContent(
  { file, text }: TextFile,
  dialect: TemplateDialect | undefined,
  lookup: VariableLookup,
): Promise<Document[]> {
  if (!dialect) return parseDocuments({ file, text });
  const mark = `v${randomBytes(12).toString('hex')}v`;
  const values: string[] = [];
  const marked = replaceVariables(text, dialect, (variable) => `${mark}${values.push(lookup(variable)) - 1}v`);
  const marks = new RegExp(String.raw`${mark}(\d+)v`, 'g');
  const fill = (part: string): string => part.replace(marks, (_, index: string) => values[Number(index)] ?? '');
  const documents = await parseDocuments({ file, text: marked });
  return documents.map(({ value, origin }) => ({ value: mapStrings(value, fill), origin }));
}
