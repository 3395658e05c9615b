import { dirname, isAbsolute, join, resolve as toAbsolutePath } from 'node:path';
import { isBareSelector, parseDefinition } from '../kinds/parse.ts';
import { asMoonsieveError, MoonsieveError } from '../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { type FieldPath, formatPath, type Origin, type Script } from '../model/origin.ts';
import { createInvalidError } from '../model/validate.ts';
import { listBundledPolicies, listPackNames, suggestBundledNames } from './bundled-policies.ts';
import { type Document, readDocuments } from './documents.ts';
import { isFolder } from './folders.ts';
import { combineOrigins, inheritPolicy, type PolicyDocument, readName, toMapping } from './inheritance.ts';
import { loadModules } from './modules.ts';
import { applyParamFlags, describeDeclared } from './parameters.ts';
import { findScriptReferences, refuseReference } from './script-references.ts';

// Makes the documents of definitions stand alone, before they are parsed or stored. `use` is replaced by the fields of
// the policy that it names, and the modules that scripts require are put into `spec.modules`.

export interface WrittenDocument extends Document {
  /** A bare ResourceSelector has no name of its own, and gets this one. */
  bareName?: string;
}

export interface ResolveOptions {
  /**
   * The documents were read from this machine's files, so `use` may be a path and `require` looks beside them. Otherwise no
   * file is read but moonsieve's own.
   */
  fromFiles?: boolean;
  /** `require` looks in these folders for a module that is not beside its policy. */
  luaPath?: readonly string[];
  /** Each is `KEY=YAML`, and sets that parameter in every document that has it. */
  param?: readonly string[];
  /** A module that is nowhere is left for the script to fail on, or for `check` to report. */
  allowsMissingModules?: boolean;
  /** `use` may name these too. They are not returned. */
  others?: readonly WrittenDocument[];
}

/** Wraps a bare selector in a Selection, whose errors still point into the selector's own file. */
export function wrapBareSelector(selector: JsonObject, origin: Origin, name: string): PolicyDocument {
  const unwrap = (path: FieldPath): FieldPath => path.slice(3);
  return {
    value: {
      apiVersion: 'moonsieve.dev/v1',
      kind: 'Selection',
      metadata: { name },
      spec: { resourceSelectors: [selector] },
    },
    origin: { field: (path) => origin.field(unwrap(path)), script: (path) => origin.script(unwrap(path)) },
  };
}

/** Returns undefined for a kind that has neither `use` nor modules, such as another project's. */
function toPolicyDocument({ value, origin, bareName }: WrittenDocument): PolicyDocument | undefined {
  if (!isJsonObject(value)) return undefined;
  if (isBareSelector(value)) {
    return wrapBareSelector(
      value,
      origin,
      bareName ?? (typeof value.kind === 'string' ? value.kind.toLowerCase() : ''),
    );
  }
  const isOwn = value.apiVersion === 'moonsieve.dev/v1' && (value.kind === 'Selection' || value.kind === 'Action');
  return isOwn && isJsonObject(value.spec) ? { value: { ...value, spec: value.spec }, origin } : undefined;
}

/** Lists the scripts of a document that has not been validated, and apart from them its own modules. */
function listWrittenScripts({ value: { spec }, origin }: PolicyDocument): { scripts: Script[]; modules: Script[] } {
  const read = (holder: Json | undefined, path: FieldPath, fields: readonly string[]): Script[] =>
    fields.flatMap((field) => {
      const [lua, at] = [toMapping(holder)[field], [...path, field]];
      return typeof lua === 'string' ? { lua, field: formatPath(at), place: origin.script(at) } : [];
    });
  const readSelection = (holder: Json | undefined, path: FieldPath): Script[] => {
    const { resourceSelectors: selectors } = toMapping(holder);
    return [
      // A script that is written for Argo CD requires what Argo CD has.
      ...(Array.isArray(selectors) ? selectors : []).flatMap((selector, index) =>
        toMapping(selector).fromArgoCD
          ? []
          : read(selector, [...path, 'resourceSelectors', index], ['evaluate', 'health']),
      ),
      ...read(holder, path, ['aggregatedSelection', 'transform']),
    ];
  };
  return {
    scripts: [
      ...readSelection(spec, ['spec']),
      ...readSelection(spec.resourcePolicySet, ['spec', 'resourcePolicySet']),
    ],
    modules: read(spec.modules, ['spec', 'modules'], Object.keys(toMapping(spec.modules))),
  };
}

/** Throws Invalid if a script names a lookup or a parameter that its definition lacks. */
function refuseUnknownNames(scripts: readonly Script[], spec: JsonObject): void {
  for (const references of scripts.map(findScriptReferences)) {
    for (const field of ['lookups', 'parameters'] as const) {
      const declared = Object.keys(toMapping(spec[field]));
      const unknown = references[field].find(({ name }) => !declared.includes(name));
      if (!unknown) continue;
      throw refuseReference(
        unknown,
        `spec.${field} has no ${JSON.stringify(unknown.name)}: ${describeDeclared(declared)}`,
      );
    }
  }
}

const findFolder = ({ origin }: Document): string => dirname(origin.field([]).file ?? '');

const isPath = (use: string): boolean => /[/\\]|\.(?:ya?ml|json)$/i.test(use);

class Resolver {
  readonly #input: readonly WrittenDocument[];
  readonly #options: ResolveOptions;
  /** Each file is read once, so that a cycle through it shows as the same document. */
  readonly #files = new Map<string, WrittenDocument[]>();
  readonly #resolved = new Map<WrittenDocument, PolicyDocument>();

  constructor(documents: readonly WrittenDocument[], options: ResolveOptions) {
    this.#input = [...documents, ...(options.others ?? [])];
    this.#options = options;
  }

  /** Returns undefined if the document needs no change. `users` are those whose `use` has led to it. */
  async resolve(
    document: WrittenDocument,
    users: readonly WrittenDocument[] = [],
  ): Promise<PolicyDocument | undefined> {
    const written = toPolicyDocument(document);
    if (!written || this.#resolved.has(document)) return this.#resolved.get(document);
    const { scripts, modules } = listWrittenScripts(written);
    let policy = await this.#addModules(written, [...scripts, ...modules]);
    if ('use' in policy.value.spec) policy = inheritPolicy(policy, await this.#resolveUse(document, policy, users));
    refuseUnknownNames(scripts, policy.value.spec);
    if (policy === written) return undefined;
    this.#resolved.set(document, policy);
    return policy;
  }

  async #addModules(policy: PolicyDocument, scripts: readonly Script[]): Promise<PolicyDocument> {
    const { fromFiles, luaPath = [], allowsMissingModules } = this.#options;
    const { value, origin } = policy;
    const given = toMapping(value.spec.modules);
    const loaded = await loadModules(
      scripts,
      Object.keys(given),
      fromFiles ? [findFolder(policy), ...luaPath] : [],
      allowsMissingModules,
    );
    if (loaded.size === 0) return policy;
    const modules = { ...given, ...Object.fromEntries(Array.from(loaded, ([name, { lua }]) => [name, lua])) };
    const chooseOrigin = ([root, field, name]: FieldPath): Origin => {
      const place = root === 'spec' && field === 'modules' ? loaded.get(String(name))?.place : undefined;
      return place ? { field: () => ({ file: place.file }), script: () => place } : origin;
    };
    return { value: { ...value, spec: { ...value.spec, modules } }, origin: combineOrigins(chooseOrigin) };
  }

  async #resolveUse(
    document: WrittenDocument,
    policy: PolicyDocument,
    users: readonly WrittenDocument[],
  ): Promise<PolicyDocument> {
    const refuse = (message: string): MoonsieveError =>
      createInvalidError([{ path: ['spec', 'use'], message }], policy.origin);
    const used = await this.#findUsed(document, policy, refuse);
    const chain = [...users, document];
    if (chain.includes(used)) {
      throw refuse(`forms a cycle: ${[...chain.slice(chain.indexOf(used)), used].map(readName).join(' uses ')}`);
    }
    const base = (await this.resolve(used, chain)) ?? (toPolicyDocument(used) as PolicyDocument);
    // A mistake in a field that is not inherited, such as a misspelt `namespaces`, must not be passed over.
    parseDefinition(base.value, base.origin);
    return base;
  }

  async #findUsed(
    document: WrittenDocument,
    policy: PolicyDocument,
    refuse: (message: string) => MoonsieveError,
  ): Promise<WrittenDocument> {
    const { use } = policy.value.spec;
    if (typeof use !== 'string' || use.trim() === '')
      throw refuse('must be the name of a policy, or a path such as ./base.yaml');
    const isSelection = (it: WrittenDocument): boolean => toPolicyDocument(it)?.value.kind === 'Selection';
    const pickOnly = (found: readonly WrittenDocument[], where: string): WrittenDocument => {
      const selections = found.filter(isSelection);
      if (selections.length === 1) return selections[0] as WrittenDocument;
      throw refuse(
        `${where} ${selections.length > 1 ? 'several Selections' : 'no Selection'}, and use takes exactly one`,
      );
    };
    const readFile = (path: string): Promise<WrittenDocument[]> =>
      this.#readFile(path).catch((error: unknown) => Promise.reject(refuse(asMoonsieveError(error).message)));

    if (isPath(use)) {
      if (!this.#options.fromFiles)
        throw refuse('can be a path only in a file: name a policy, or submit what load() gives');
      return pickOnly(await readFile(isAbsolute(use) ? use : join(findFolder(policy), use)), `${use} holds`);
    }
    // A policy that was itself reached by its path can use the others in its file.
    const neighbours = [...this.#files.values()].find((it) => it.includes(document)) ?? [];
    const isNamed = (it: WrittenDocument): boolean => it !== document && (readName(it) || it.bareName) === use;
    const named = [neighbours, this.#input].map((among) => among.filter(isNamed)).find((it) => it.length > 0) ?? [];
    const bundled = listBundledPolicies().get(use);
    if (named.some(isSelection) || (named.length > 0 && !bundled)) return pickOnly(named, `${use} is the name of`);
    if (bundled) return pickOnly(await readFile(bundled), `${use} holds`);
    if (readName(document) === use && isSelection(document)) return document;
    if (listPackNames().includes(use)) throw refuse(`${use} is a pack, and use takes one policy`);
    throw refuse(
      `${JSON.stringify(use)} is neither a Selection in the same input nor a bundled policy. ${suggestBundledNames(use)}`,
    );
  }

  async #readFile(path: string): Promise<WrittenDocument[]> {
    const known = this.#files.get(toAbsolutePath(path));
    if (known) return known;
    const bareName = path.replace(/^.*[/\\]|\.[^.]*$/g, '');
    const documents = (await readDocuments(path, { uniqueKeys: true })).map((it) => ({ ...it, bareName }));
    this.#files.set(toAbsolutePath(path), documents);
    return documents;
  }
}

/**
 * Returns the documents in order, each able to stand alone. One that already can is returned as it is. Throws Invalid, with
 * the file and line, for an unknown policy, parameter, lookup or module, and for a cycle of `use`.
 */
export async function resolveDocuments(
  documents: readonly WrittenDocument[],
  options: ResolveOptions = {},
): Promise<WrittenDocument[]> {
  const missing = options.luaPath?.find((folder) => !isFolder(folder));
  if (missing !== undefined) throw new MoonsieveError('Invalid', `--lua-path: there is no folder ${missing}`);
  const resolver = new Resolver(documents, options);
  const resolved: WrittenDocument[] = [];
  for (const document of documents) resolved.push((await resolver.resolve(document)) ?? document);
  if (!options.param?.length) return resolved;
  const declared = resolved.map(({ value }) => toMapping(toMapping(toMapping(value).spec).parameters));
  return applyParamFlags(declared, options.param).map((parameters, index) => {
    const document = resolved[index] as PolicyDocument;
    if (Object.keys(parameters).length === 0) return document;
    return { ...document, value: { ...document.value, spec: { ...document.value.spec, parameters } } };
  });
}
