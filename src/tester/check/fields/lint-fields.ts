import type { Engine } from '../../../engine/engine.ts';
import type { Definition } from '../../../model/definition.ts';
import { groupBy } from '../../../model/group-by.ts';
import type { OpenApiSchema } from '../../../model/openapi.ts';
import type { Script } from '../../../model/origin.ts';
import type { CelRule, SelectionSpec } from '../../../model/selection.ts';
import type { TypeQuery } from '../../../model/type-match.ts';
import { toScriptKey } from '../../policy-files.ts';
import type { CheckFinding } from '../findings.ts';
import { listScriptUses, type ScriptUse } from '../lint-globals.ts';
import { type FieldSource, toFieldFinding } from './field-findings.ts';
import type { FieldUse } from './field-uses.ts';
import { createTable, getOrCreate, type Values } from './heap.ts';
import { findLuaFieldUses } from './lua-flow.ts';
import type { LibraryInputs } from './lua-library.ts';
import { type LuaChunk, parseLua } from './lua-syntax.ts';
import type { SchemaCatalog } from './schema-catalog.ts';
import { SchemaNode } from './schema-node.ts';

// The `unknown-field` rule of `check`: a script, module or CEL rule must not read a field that none of its kinds has.

export interface FieldLint {
  findings: CheckFinding[];
  /** These scripts could not be followed. */
  tooComplex: Script[];
}

export interface FieldLintContext {
  catalog: SchemaCatalog;
  compiles: (code: Script | CelRule) => boolean;
  /** These are the names in `require("moonsieve")`. */
  libraryMembers: readonly string[];
}

/** What every policy that shares a text has found of one name in it. */
interface Sighting {
  source: FieldSource;
  line: number;
  use: FieldUse;
}

const toList = (items: Iterable<SchemaNode>): Values => new Set([createTable(items)]);

/** Describes a table of moonsieve's own by the names of its fields, each of which has the schema `field`. */
function describeTable(name: string, fields: readonly string[], field: OpenApiSchema = {}): Values {
  const root: OpenApiSchema = { properties: Object.fromEntries(fields.map((it) => [it, { ...field }])) };
  return new Set([new SchemaNode({ root, schemas: {}, name, origin: 'definition' })]);
}

/** Such a field adds no value, so a table of them only tells which names there are. */
const NAME_ONLY: OpenApiSchema = { type: 'string' };

class FieldLinter {
  readonly tooComplex: Script[] = [];
  readonly sightings = new Map<string, Sighting>();
  readonly #catalog: SchemaCatalog;
  readonly #compiles: FieldLintContext['compiles'];
  readonly #libraryMembers: readonly string[];
  readonly #chunks = new Map<string, LuaChunk>();

  constructor({ catalog, compiles, libraryMembers }: FieldLintContext) {
    this.#catalog = catalog;
    this.#compiles = compiles;
    this.#libraryMembers = libraryMembers;
  }

  async addDefinition(definition: Definition): Promise<void> {
    const uses = listScriptUses(definition).filter(({ script }) => this.#compiles(script));
    // Selectors that have the same text share one script, which may read a field of any of their kinds.
    for (const group of groupBy(uses, ({ script, input }) => `${input} ${script.lua}`).values()) {
      await this.#addScript(group, definition.spec);
    }
    const rules = definition.spec.resourceSelectors.flatMap((type) =>
      (type.evaluateCEL ?? []).filter(this.#compiles).map((rule) => ({ rule, type })),
    );
    for (const [text, group] of groupBy(rules, ({ rule }) => rule.rule)) {
      const { findCelFieldUses } = await import('./cel-flow.ts');
      const found = findCelFieldUses(text, new Set(await this.#findNodes(group.map(({ type }) => type))));
      const words = new Set(text.match(/\w+/g));
      for (const { rule } of group) {
        const source: FieldSource = { script: { ...rule, lua: text }, role: 'script', words };
        for (const [at, [{ line }, steps]] of [...found.byLiteral].entries()) this.#record(source, at, line, steps);
      }
    }
  }

  async #findNodes(types: readonly TypeQuery[]): Promise<SchemaNode[]> {
    const nodes: SchemaNode[] = [];
    for (const type of types) nodes.push(...(await this.#catalog.find(type)));
    return nodes;
  }

  async #describeLibrary({ lookups = {}, parameters = {} }: SelectionSpec): Promise<LibraryInputs> {
    const lists = new Map<string, Values>();
    for (const [name, selectors] of Object.entries(lookups)) {
      const whole = selectors.filter(({ metadataOnly }) => !metadataOnly);
      const partial = whole.length < selectors.length ? [this.#catalog.createMetadataOnly(`the lookup ${name}`)] : [];
      lists.set(name, toList([...(await this.#findNodes(whole)), ...partial]));
    }
    const podSpec = this.#catalog.pod.getField('spec') as SchemaNode;
    const containers = ['containers', 'ephemeralContainers'].flatMap((it) => podSpec.getField(it)?.getItem() ?? []);
    return {
      lookups: lists,
      lookupNames: describeTable('spec.lookups', [...lists.keys()], NAME_ONLY),
      memberNames: describeTable('ms', this.#libraryMembers, NAME_ONLY),
      podSpec: new Set([podSpec]),
      containers: toList(containers),
      image: describeTable('the result of ms.image', ['registry', 'repository', 'tag', 'digest']),
      constants: new Map([
        ['params', describeTable('ms.params', Object.keys(parameters))],
        ['cluster', describeTable('ms.cluster', ['name', 'labels', 'version'])],
      ]),
    };
  }

  #parse({ lua }: Script): LuaChunk {
    return getOrCreate(this.#chunks, lua, () => parseLua(lua));
  }

  async #addScript(group: [ScriptUse, ...ScriptUse[]], spec: SelectionSpec): Promise<void> {
    const [{ script, input, entryFunction }] = group;
    const nodes = await this.#findNodes(group.flatMap(({ types }) => types));
    const modules = Object.entries(spec.modules ?? {}).filter(([, module]) => this.#compiles(module));
    const found = findLuaFieldUses({
      ...(await this.#describeLibrary(spec)),
      script: this.#parse(script),
      modules: new Map(modules.map(([name, module]) => [name, this.#parse(module)])),
      input: { name: input, values: input === 'resources' ? toList(nodes) : new Set(nodes) },
      entryFunction,
    });
    if (!found) {
      this.tooComplex.push(script);
      return;
    }
    const texts: Omit<FieldSource, 'words'>[] = [
      ...group.map(
        (use) => ({ script: use.script, role: entryFunction === 'transform' ? entryFunction : 'script' }) as const,
      ),
      ...modules.map(([, module]) => ({ script: module, role: 'module' }) as const),
    ];
    for (const text of texts) {
      const { literals } = this.#parse(text.script);
      const source = { ...text, words: new Set(literals.map((literal) => literal.text)) };
      for (const [at, literal] of literals.entries()) {
        this.#record(source, at, literal.line, found.byLiteral.get(literal) ?? []);
      }
    }
  }

  /** A text that several policies share is reported once, and only for a field that none of them finds. */
  #record(source: FieldSource, position: number, line: number, steps: readonly FieldUse[]): void {
    steps.forEach((use, step) => {
      const key = `${toScriptKey(source.script)}\0${position}\0${step}`;
      const earlier = this.sightings.get(key)?.use ?? use;
      const isFound = earlier.isFound || use.isFound;
      const missingFrom = new Set(isFound ? [] : [...earlier.missingFrom, ...use.missingFrom]);
      this.sightings.set(key, { source, line, use: { ...use, isFound, missingFrom } });
    });
  }
}

/** Asks the sandbox what `require("moonsieve")` has, so that no second list of its functions is needed. */
export async function listLibraryMembers(engine: Engine): Promise<string[]> {
  const lua = `function transform()
    local names = {}
    for name in pairs(require("moonsieve")) do names[#names + 1] = name end
    return {resource = obj, message = table.concat(names, " ")}
  end`;
  const object = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default' } };
  const { message = '' } = await engine.transform({ lua, field: 'check' }, object, { now: new Date() });
  return message.split(' ');
}

/** Finds the misspelt fields in the definitions' scripts, modules and CEL rules. Those that do not compile are left out. */
export async function lintFields(definitions: readonly Definition[], context: FieldLintContext): Promise<FieldLint> {
  const linter = new FieldLinter(context);
  for (const definition of definitions) await linter.addDefinition(definition);
  const findings = [...linter.sightings.values()].flatMap(
    ({ source, line, use }) => toFieldFinding(source, line, use, context.catalog) ?? [],
  );
  return { findings, tooComplex: linter.tooComplex };
}
