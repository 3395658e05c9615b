import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { definitionJsonSchema, testJsonSchema } from './json-schemas.ts';
import { createFile } from './writing.ts';

/** Hidden, so that nothing in it is taken for a policy or a fixture. */
const EDITOR_FOLDER = '.moonsieve';
const STUBS = `${EDITOR_FOLDER}/types`;
const DEFINITION_SCHEMA = `${EDITOR_FOLDER}/definition.schema.json`;
export const TEST_SCHEMA = `${EDITOR_FOLDER}/test.schema.json`;

const NAME = 'short-of-replicas';

export function modeline(schema: string): string {
  return `# yaml-language-server: $schema=${schema}\n`;
}

const POLICY = `${modeline(DEFINITION_SCHEMA)}apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: ${NAME}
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

const TEST = `${modeline(TEST_SCHEMA)}policy: ${NAME}.yaml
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
  // Lua 5.1 with goto, which is the nearest that the language server has to the dialect.
  'runtime.version': 'LuaJIT',
  'runtime.builtin': Object.fromEntries(
    ['bit', 'debug', 'ffi', 'io', 'jit', 'string.buffer', 'table.clear', 'table.new'].map((name) => [name, 'disable']),
  ),
  'workspace.library': [STUBS],
  'diagnostics.globals': ['evaluate'],
};

const asJson = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;

function editorFiles(): [string, string][] {
  const stubs = join(createRequire(import.meta.url).resolve('#package'), '../lua/types');
  return [
    ['.luarc.json', asJson(LUARC)],
    [DEFINITION_SCHEMA, asJson(definitionJsonSchema())],
    [TEST_SCHEMA, asJson(testJsonSchema())],
    ...readdirSync(stubs).map((name): [string, string] => [
      `${STUBS}/${name}`,
      readFileSync(join(stubs, name), 'utf8'),
    ]),
  ];
}

/** Writes the files of a new project that `folder` lacks. `kept` are those that were there, and are untouched. */
export function scaffold(folder: string): { written: string[]; kept: string[] } {
  const example = Object.entries({ [`${NAME}.yaml`]: POLICY, [`${NAME}.test.yaml`]: TEST });
  // Half of the example would not fit the user's own other half.
  const taken = example.filter(([name]) => existsSync(join(folder, name)));
  const outcome = { written: [] as string[], kept: [] as string[] };
  for (const [name, text] of [...(taken.length > 0 ? taken : example), ...editorFiles()]) {
    const file = join(folder, name);
    (createFile(file, text) ? outcome.written : outcome.kept).push(file);
  }
  return outcome;
}
