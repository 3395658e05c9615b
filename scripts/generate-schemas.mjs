// Writes the schemas of Kubernetes' built-in kinds, which `moonsieve check` reads when it has no cluster to ask. They are
// made from the models of @kubernetes/client-node, which take too long to load for each run, and have the form of OpenAPI.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import * as exported from '@kubernetes/client-node/dist/gen/models/all.js';

const models = { ...exported };
const GENERATED = new URL('gen/', import.meta.resolve('@kubernetes/client-node'));
const read = (path) => readFileSync(new URL(path, GENERATED), 'utf8');

/** Turns a TypeScript type, such as `Array<V1Container>`, into a schema. Only the shape of a value is kept. */
function toSchema(type) {
  const [, item, value] = /^Array<(.*)>$|^\{ \[key: string\]: (.*); \}$/.exec(type) ?? [];
  if (item) return { items: toSchema(item) };
  if (value) return { additionalProperties: toSchema(value) };
  if (models[type]?.attributeTypeMap) return { $ref: type };
  return type === 'any' ? {} : { type: ['number', 'boolean'].includes(type) ? type : 'string' };
}

const schemas = {};
for (const [name, { attributeTypeMap }] of Object.entries(models)) {
  if (!attributeTypeMap) continue;
  schemas[name] = { properties: Object.fromEntries(attributeTypeMap.map((it) => [it.baseName, toSchema(it.type)])) };
}

// A model does not know its group, version and kind, but the method that reads one has them in its name and its path.
const READ_METHOD = /async read(?:Namespaced)?(\w+)\(.*?localVarPath = '\/apis?\/(?:([\w.]+)\/)?(v\d\w*)\/([^']*)'/gs;
for (const file of readdirSync(new URL('apis', GENERATED)).filter((name) => name.endsWith('Api.js'))) {
  const text = read(`apis/${file}`);
  for (const [, kind, group = '', version, path] of text.matchAll(READ_METHOD)) {
    if (!path.endsWith('{name}')) continue;
    const [, model] = new RegExp(`async read(?:Namespaced)?${kind}WithHttpInfo.*?contentType\\), "(\\w+)"`, 's').exec(
      text,
    );
    // The package still has methods for some removed versions, but not their models.
    if (schemas[model]) schemas[model]['x-kubernetes-group-version-kind'] = [{ group, version, kind }];
  }
}

const [, version] = /OpenAPI spec version: v(\d+\.\d+)/.exec(read('models/V1Pod.js'));
writeFileSync(fileURLToPath(import.meta.resolve('#kubernetes-schemas')), JSON.stringify({ version, schemas }));
