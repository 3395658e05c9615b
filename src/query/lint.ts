import type { Engine } from '../engine/engine.ts';
import type { Definition } from '../model/definition.ts';
import { lintFields, listLibraryMembers } from '../tester/check/fields/lint-fields.ts';
import { openSchemaCatalog } from '../tester/check/fields/schema-catalog.ts';
import type { Expression } from './script.ts';

// In Lua a misspelt field is nil, so a query would quietly find nothing. This file applies `check`'s rule `unknown-field`
// to a query's expressions, with the built-in schemas.

/** Returns a warning, naming the flag, for each field that none of the definition's kinds has. */
export async function listUnknownFields(
  engine: Engine,
  definition: Definition,
  expressions: readonly Expression[],
): Promise<string[]> {
  const resourceSelectors = expressions.flatMap(({ flag, lua }) => {
    const evaluate = { field: flag, lua: `local ms = require("moonsieve") function evaluate() return (${lua}\n) end` };
    return definition.spec.resourceSelectors.map((selector) => ({ ...selector, evaluate }));
  });
  const { findings } = await lintFields([{ ...definition, spec: { resourceSelectors } }], {
    catalog: await openSchemaCatalog([]),
    compiles: () => true,
    libraryMembers: await listLibraryMembers(engine),
  });
  return [...new Set(findings.map(({ file, message }) => `${file}: ${message}`))];
}
