import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { loadDefinitions } from '../../files/definitions.ts';
import { isFolder } from '../../files/folders.ts';
import { decode, readInput, STDIN, type TextFile } from '../../files/input.ts';
import { parseYaml } from '../../files/yaml.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { besides } from '../fixtures.ts';
import { isTestFile, openTestFile, testFileOf } from '../layouts/test-file.ts';
import { modeline, TEST_SCHEMA } from '../scaffold.ts';
import { yamlText } from './yaml-text.ts';

/** The test file that a case is to be added to, which may not be on disk yet. */
export interface Target extends TextFile {
  definition: Definition;
}

async function newTestText(file: string, policy: string, kind: string | undefined): Promise<string> {
  const definitions = await loadDefinitions([policy], { kind });
  if (definitions.length > 1) {
    const message = `holds several definitions: write ${file} with \`policy\`, \`definition\` and \`cases: []\` first`;
    throw new MoonsieveError('Ambiguous', message, { file: policy });
  }
  const head = existsSync(besides(file, TEST_SCHEMA)) ? modeline(TEST_SCHEMA) : '';
  return head + yamlText({ policy: basename(policy), kind, cases: [] });
}

/** `path` is a test file, or a policy, which stands for the test file named after it. `kind` is for a new one. */
export async function openTarget(path: string, kind: string | undefined): Promise<Target> {
  if (path === STDIN || isFolder(path)) {
    throw new MoonsieveError('Invalid', 'give one test file, or one policy file', { file: path });
  }
  const file = isTestFile(path) ? path : testFileOf(path);
  const isNew = file !== path && !existsSync(file);
  const input = isNew ? { file, text: await newTestText(file, path, kind) } : decode(await readInput(file));
  const test = await openTestFile(file, parseYaml(input, { uniqueKeys: true }), {});
  if (kind !== undefined && kind !== test.kind) {
    throw new MoonsieveError('Invalid', 'already says what its policy selects: leave out --kind', { file });
  }
  return { ...input, definition: test.definition };
}
