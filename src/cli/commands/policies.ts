import { readFileSync } from 'node:fs';
import { MoonsieveError } from '../../model/errors.ts';
import type { Origin } from '../../model/origin.ts';
import { listLookupSelectors } from '../../model/selection.ts';
import { formatGroupKind } from '../../model/type-match.ts';
import { formatLibrary, formatPack, formatPolicy, type PackEntry, type PolicyEntry } from '../../report/policies.ts';
import { defineCommand } from '../command.ts';
import { OUTPUT_FLAG } from '../flags.ts';
import { printJson, printLines } from '../terminal.ts';

export const policiesCommand = defineCommand({
  usage: 'policies [name]',
  summary: 'List the bundled policies and packs, or describe one',
  flags: OUTPUT_FLAG,
  examples: ['moonsieve policies', 'moonsieve policies recommended', 'moonsieve policies crash-looping-pods -o json'],
  async run([name], { output }) {
    const { listBundledPolicies, listPacks, suggestBundledNames } = await import('../../files/bundled-policies.ts');
    const files = listBundledPolicies();
    const packs = Array.from(listPacks(), ([packName, pack]): PackEntry => ({ name: packName, ...pack }));
    const pack = packs.find((it) => it.name === name);
    if (name !== undefined && !pack && !files.has(name)) {
      const message = `no bundled policy or pack is called ${JSON.stringify(name)}\n${suggestBundledNames(name)}`;
      throw new MoonsieveError('Invalid', message);
    }
    const names = name === undefined ? [...files.keys()] : (pack?.policies ?? [name]);
    const policies = await readEntries(new Map([...files].filter(([it]) => names.includes(it))), packs);

    if (output === 'json') printJson({ policies, packs: name === undefined ? packs : [pack ?? []].flat() });
    else if (name === undefined) printLines(formatLibrary(policies, packs));
    else printLines(pack ? formatPack(pack, policies) : policies.flatMap(formatPolicy));
    return 0;
  },
});

/** A bundled policy explains each parameter in the comment above it. */
function readParameterComment(origin: Origin, key: string): string {
  const { file, line } = origin.field(['spec', 'parameters', key]);
  if (!file || !line) return '';
  const above = readFileSync(file, 'utf8').split('\n', line - 1);
  const comment = above.slice(above.findLastIndex((text) => !/^\s*#/.test(text)) + 1);
  return comment.map((text) => text.replace(/^\s*#\s*/, '')).join(' ');
}

/** `files` maps the name of each policy to its file. */
async function readEntries(files: ReadonlyMap<string, string>, packs: readonly PackEntry[]): Promise<PolicyEntry[]> {
  const { findDefinitions } = await import('../../files/definitions.ts');
  return (await findDefinitions([...files.values()])).map(({ definition, origin }) => {
    const { name, severity, category, description, remediation, spec } = definition;
    const { parameters = {} } = spec;
    const kinds = new Set(spec.resourceSelectors.map(formatGroupKind));
    const lookedUp = new Set(listLookupSelectors(spec).map(formatGroupKind));
    return {
      name,
      severity,
      category,
      packs: packs.filter(({ policies }) => policies.includes(name)).map((pack) => pack.name),
      description,
      remediation,
      parameters,
      parameterDescriptions: Object.fromEntries(
        Object.keys(parameters).map((key) => [key, readParameterComment(origin, key)]),
      ),
      kinds: [...kinds],
      lookupKinds: [...lookedUp].filter((kind) => !kinds.has(kind) && !kind.includes('*')),
      file: files.get(name) ?? '',
    };
  });
}
