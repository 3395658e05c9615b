import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { z } from 'zod';
import { actionSpecSchema } from '../kinds/action/schema.ts';
import { envelopeSchema } from '../kinds/common-fields.ts';
import { DOCUMENT_TYPES } from '../kinds/registry.ts';
import { resourceSelectorSchema } from '../kinds/selection/resource-selector.ts';
import { selectionSpecSchema } from '../kinds/selection/schema.ts';
import { syncSetSpecSchema } from '../kinds/syncset/schema.ts';
import { caseSchema, testFileSchema } from './layouts/test-file-schema.ts';
import { createFile } from './write-file.ts';

// Writes a new policy project for `moonsieve init`: an example policy, its test, and the JSON Schemas and Lua type
// stubs that give an editor completion and validation.

/** The folder is hidden, so that nothing in it is mistaken for a policy or a fixture. */
const EDITOR_FOLDER = '.moonsieve';
const STUBS = `${EDITOR_FOLDER}/types`;
const DEFINITION_SCHEMA = `${EDITOR_FOLDER}/definition.schema.json`;
export const TEST_SCHEMA = `${EDITOR_FOLDER}/test.schema.json`;

const EXAMPLE_NAME = 'short-of-replicas';

/** Returns the comment that tells a YAML editor which JSON Schema a file follows. */
export function formatModeline(schema: string): string {
  return `# yaml-language-server: $schema=${schema}\n`;
}

const EXAMPLE_POLICY = `${formatModeline(DEFINITION_SCHEMA)}apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: ${EXAMPLE_NAME}
spec:
  resourceSelectors:
    - group: apps
      version: v1
      kind: Deployment
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(deployment)
          local wanted = ms.get(deployment, "spec.replicas", 1)
          local ready = ms.get(deployment, "status.readyReplicas", 0)
          if ready >= wanted then
            return {matching = false}
          end
          return {matching = true, message = ready .. " of " .. wanted .. " ready"}
        end
`;

const EXAMPLE_TEST = `${formatModeline(TEST_SCHEMA)}policy: ${EXAMPLE_NAME}.yaml
cases:
  - name: flags a Deployment that lacks a replica
    objects: # written in place, or the paths of files and folders
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec: {replicas: 3}
        status: {readyReplicas: 2}
    matches: # the exact set; fields left out are not compared
      - {name: web, message: 2 of 3 ready}

  - name: leaves a ready Deployment alone
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec: {replicas: 3}
        status: {readyReplicas: 3}
    matches: []
`;

const LUARC = {
  // LuaJIT is Lua 5.1 with goto, which is the closest that the language server has to the dialect of policies.
  'runtime.version': 'LuaJIT',
  'runtime.builtin': Object.fromEntries(
    ['bit', 'debug', 'ffi', 'io', 'jit', 'string.buffer', 'table.clear', 'table.new'].map((name) => [name, 'disable']),
  ),
  'workspace.library': [STUBS],
  'diagnostics.globals': ['evaluate'],
};

/** Uses draft 7, the newest that every YAML editor reads. Rules that span several fields are lost in the conversion. */
function toJsonSchema(schema: z.ZodType, title: string): object {
  return z.toJSONSchema(schema.meta({ title }), {
    io: 'input',
    target: 'draft-7',
    override({ jsonSchema }) {
      // A JSON Schema pattern cannot have the `u` flag that a Unicode class needs, so it would refuse valid names.
      if (jsonSchema.pattern?.includes('\\p{')) delete jsonSchema.pattern;
    },
  });
}

/** Builds the editor's schema for policy files. It leaves the spec of an upstream kind to that kind's own CRD. */
export function buildDefinitionJsonSchema(): object {
  const specs = { Selection: selectionSpecSchema, SyncSet: syncSetSpecSchema, Action: actionSpecSchema };
  const own = Object.entries(specs).map(([kind, spec]) =>
    envelopeSchema.extend({ apiVersion: z.literal('moonsieve.dev/v1'), kind: z.literal(kind), spec }),
  );
  const upstream = DOCUMENT_TYPES.filter(({ group }) => group !== 'moonsieve.dev').map(({ kind }) => kind);
  const other = envelopeSchema.extend({
    apiVersion: z.string().regex(/^(?!moonsieve\.dev\/)/),
    kind: z.enum(upstream),
  });
  return toJsonSchema(z.union([...own, resourceSelectorSchema, other]), 'moonsieve definition');
}

function buildTestJsonSchema(): object {
  return toJsonSchema(testFileSchema.extend({ cases: z.array(caseSchema).min(1) }), 'moonsieve test');
}

const formatJson = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;

/** Returns the path and the text of each file that configures the user's editor. */
function buildEditorFiles(): [string, string][] {
  const stubs = join(createRequire(import.meta.url).resolve('#package'), '../lua/types');
  return [
    ['.luarc.json', formatJson(LUARC)],
    [DEFINITION_SCHEMA, formatJson(buildDefinitionJsonSchema())],
    [TEST_SCHEMA, formatJson(buildTestJsonSchema())],
    ...readdirSync(stubs).map((name): [string, string] => [
      `${STUBS}/${name}`,
      readFileSync(join(stubs, name), 'utf8'),
    ]),
  ];
}

/**
 * Writes the project files that `folder` does not have yet. Those that exist are left untouched and listed in `kept`.
 */
export function scaffoldProject(folder: string): { written: string[]; kept: string[] } {
  const example = Object.entries({
    [`${EXAMPLE_NAME}.yaml`]: EXAMPLE_POLICY,
    [`${EXAMPLE_NAME}.test.yaml`]: EXAMPLE_TEST,
  });
  // If the policy or its test exists, neither is written, because the example's file would not fit the user's.
  const existing = example.filter(([name]) => existsSync(join(folder, name)));
  const outcome = { written: [] as string[], kept: [] as string[] };
  for (const [name, text] of [...(existing.length > 0 ? existing : example), ...buildEditorFiles()]) {
    const file = join(folder, name);
    (createFile(file, text) ? outcome.written : outcome.kept).push(file);
  }
  return outcome;
}
