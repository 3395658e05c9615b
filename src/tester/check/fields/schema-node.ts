import { dereference, type KindSchema, type OpenApiSchema } from '../../../model/openapi.ts';
import { EVERY_ITEM, type FieldPattern } from '../field-paths.ts';

// A SchemaNode is one place in a kind's schema, such as a Deployment's `spec.template`. It knows what lies below it.

/** A kind, or another input of a script whose fields are known, such as `ms.params`. */
export interface SchemaRoot extends KindSchema {
  /** Messages call it this. */
  name: string;
  /** `definition` means that the policy itself, or moonsieve, decides which fields there are. */
  origin: 'cluster' | 'built-in' | 'files' | 'definition';
  /** These are the built-in schemas of the kind. A cluster of another age may have their fields. */
  builtIn?: KindSchema[];
  /** This has the schemas of `apiVersion`, `kind` and `metadata`, which a CRD need not spell out. */
  objectFields?: KindSchema;
  /** It has only `objectFields`, or it has them and any others. */
  otherFields?: 'none' | 'any';
}

/** A `struct` has only the fields that it lists, and nothing is known of what an `open` value holds. */
export type Shape = 'struct' | 'list' | 'map' | 'scalar' | 'open';

const OBJECT_FIELDS = ['apiVersion', 'kind', 'metadata'];

function findShape(schema: OpenApiSchema | undefined): Shape {
  if (!schema || schema['x-kubernetes-preserve-unknown-fields']) return 'open';
  if (schema.items) return 'list';
  if (schema.additionalProperties) return schema.properties ? 'open' : 'map';
  if (schema.properties) return 'struct';
  return schema.type && !['object', 'array'].includes(schema.type) ? 'scalar' : 'open';
}

export class SchemaNode {
  readonly type = 'schema';
  readonly root: SchemaRoot;
  readonly path: FieldPattern;
  readonly shape: Shape;
  readonly #schema: OpenApiSchema;
  readonly #schemas: KindSchema['schemas'];
  readonly #parent: SchemaNode | undefined;
  readonly #children = new Map<string | number, SchemaNode>();

  constructor(root: SchemaRoot, at: KindSchema = root, parent?: SchemaNode, path: FieldPattern = []) {
    this.root = root;
    this.path = path;
    this.#schema = at.root;
    this.#schemas = at.schemas;
    this.#parent = parent;
    const isPartial = !parent && root.otherFields;
    this.shape = isPartial ? (isPartial === 'none' ? 'struct' : 'open') : findShape(at.root);
  }

  #hasObjectFields(): boolean {
    return this.root.objectFields !== undefined && (!this.#parent || !!this.#schema['x-kubernetes-embedded-resource']);
  }

  listFields(): string[] {
    const own = this.shape === 'struct' ? Object.keys(this.#schema.properties ?? {}) : [];
    return this.#hasObjectFields() ? [...OBJECT_FIELDS, ...own] : own;
  }

  /** Returns what is known to be under a name: a field of a struct, or any value of a map. */
  getField(name: string): SchemaNode | undefined {
    const { objectFields } = this.root;
    if (objectFields && OBJECT_FIELDS.includes(name) && this.#hasObjectFields()) {
      return this.#getChild(name, objectFields.root.properties?.[name], objectFields.schemas);
    }
    if (this.shape === 'map') return this.getItem();
    const { properties = {} } = this.#schema;
    return this.shape === 'struct' && Object.hasOwn(properties, name)
      ? this.#getChild(name, properties[name])
      : undefined;
  }

  /** Returns any item of a list, or any value of a map. */
  getItem(): SchemaNode | undefined {
    if (this.shape !== 'list' && this.shape !== 'map') return undefined;
    const { items, additionalProperties: values } = this.#schema;
    return this.#getChild(EVERY_ITEM, items ?? (typeof values === 'object' ? values : {}));
  }

  find(path: FieldPattern): SchemaNode | undefined {
    return path.reduce<SchemaNode | undefined>(
      (node, step) => (typeof step === 'number' ? node?.getItem() : node?.getField(step)),
      this,
    );
  }

  #getChild(step: string | number, given: OpenApiSchema | undefined, schemas = this.#schemas): SchemaNode {
    const known = this.#children.get(step);
    if (known) return known;
    const root = dereference(schemas, given) ?? {};
    // A schema that contains itself leads back to the same node, so that there are only so many nodes.
    const child = this.#findAncestor(root) ?? new SchemaNode(this.root, { root, schemas }, this, [...this.path, step]);
    this.#children.set(step, child);
    return child;
  }

  #findAncestor(schema: OpenApiSchema): SchemaNode | undefined {
    if (this.#schema === schema) return this;
    return this.#parent ? this.#parent.#findAncestor(schema) : undefined;
  }
}
