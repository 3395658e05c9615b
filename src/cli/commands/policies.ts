import { MoonsieveError } from '../../model/errors.ts';
import { formatGroupKind } from '../../model/type-match.ts';
import { formatLibrary, formatPack, formatPolicy, type PackEntry, type PolicyEntry } from '../../report/policies.ts';
import { defineCommand } from '../command.ts';
import { OUTPUT_FLAG } from '../flags.ts';
import { readPolicies } from '../policies.ts';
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

/** `files` maps the name of each policy to its file. */
async function readEntries(files: ReadonlyMap<string, string>, packs: readonly PackEntry[]): Promise<PolicyEntry[]> {
  const definitions = await readPolicies([...files.values()], {});
  return definitions.map(({ name, severity, category, description, remediation, spec }) => {
    const kinds = new Set(spec.resourceSelectors.map(formatGroupKind));
    const lookedUp = new Set(Object.values(spec.lookups ?? {}).flatMap((lookup) => lookup.map(formatGroupKind)));
    return {
      name,
      severity,
      category,
      packs: packs.filter(({ policies }) => policies.includes(name)).map((pack) => pack.name),
      description,
      remediation,
      parameters: spec.parameters ?? {},
      kinds: [...kinds],
      lookupKinds: [...lookedUp].filter((kind) => !kinds.has(kind)),
      file: files.get(name) ?? '',
    };
  });
}
