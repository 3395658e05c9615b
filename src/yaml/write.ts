import { DEFAULT_SCHEMA, type DumpOptions, dump, Type } from 'js-yaml';
import { readPlainScalar } from './scalars.ts';

// Writes YAML that kubectl reads back unchanged, by quoting each string that kubectl would take for something else.

const createQuotingRule = (needsQuotes: (text: string) => boolean): Type =>
  new Type('!quoted', { kind: 'scalar', resolve: needsQuotes });

const BIG_INTEGER = new Type('!big-integer', {
  kind: 'scalar',
  resolve: () => false,
  predicate: (value: unknown) => typeof value === 'bigint',
  represent: String,
});

/** kubectl reads more spellings as numbers than the writer knows of, such as 1_000 and 0X1F. */
const isNotString = (text: string): boolean => typeof readPlainScalar(text) !== 'string';

const BLOCK_SCHEMA = DEFAULT_SCHEMA.extend({ implicit: [createQuotingRule(isNotString), BIG_INTEGER] });

/**
 * Inside [ ] and { }, kubectl ends a string at a question mark, and lets none start with a colon. The writer also
 * overlooks a comma or a bracket that follows a colon.
 */
const FLOW_SCHEMA = DEFAULT_SCHEMA.extend({
  implicit: [createQuotingRule((text) => isNotString(text) || /\?|^:|:[,[\]{}]/.test(text)), BIG_INTEGER],
});

export type YamlLayout = Pick<DumpOptions, 'flowLevel' | 'noArrayIndent' | 'sortKeys'>;

/** Writes `value` as YAML. Collections from the depth `flowLevel` on are written on one line. */
export function writeYaml(value: unknown, layout: YamlLayout = {}): string {
  const schema = (layout.flowLevel ?? -1) < 0 ? BLOCK_SCHEMA : FLOW_SCHEMA;
  return dump(value, { ...layout, schema, lineWidth: -1, noRefs: true, quotingType: '"' });
}
