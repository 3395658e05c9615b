import type { Definition } from '../model/definition.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { labelSelectorSchema, selectorStringSchema } from '../model/label-schemas.ts';
import { type LabelRequirement } from '../model/labels.ts';
import { describeObject, toObjectRef } from '../model/object.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import { createInvalidError, type FieldError } from '../model/validate.ts';

// These checks refuse a well-formed definition that would write more than its author meant. They read the document as
// it was written, because normalising it hides the difference between a blank filter and none.

/** A mapping in the document, and where it stands. */
interface LocatedMapping {
  fields: JsonObject;
  path: FieldPath;
}

const FILTERS = ['namespace', 'namespaceSelector', 'name', 'labelFilters', 'selector', 'evaluate', 'evaluateCEL'];

const BLANK = 'is blank, and so would let every object through: fill it in, or take it out';

function locate({ fields, path }: LocatedMapping, field: string): LocatedMapping | undefined {
  const value = fields[field];
  return isJsonObject(value) ? { fields: value, path: [...path, field] } : undefined;
}

function locateItems({ fields, path }: LocatedMapping, field: string): LocatedMapping[] {
  const items = fields[field];
  if (!Array.isArray(items)) return [];
  return items.flatMap((item, index) => (isJsonObject(item) ? { fields: item, path: [...path, field, index] } : []));
}

function locateLookups(selectionFields: LocatedMapping): LocatedMapping[] {
  const lookups = locate(selectionFields, 'lookups');
  if (!lookups) return [];
  return Object.keys(lookups.fields).flatMap((name) => locate(lookups, name) ?? locateItems(lookups, name));
}

/**
 * Whether a field is empty in one of the ways that an unset template variable leaves it: an empty string, a null, or a
 * collection of nothing but nulls.
 */
function isBlank(value: Json | undefined): boolean {
  const isEmpty = (part: Json | undefined): boolean =>
    typeof part === 'object' && part !== null ? Object.values(part).every(isEmpty) : part === undefined;
  return typeof value === 'string' ? value.trim() === '' : isEmpty(value);
}

function findBlankFields({ fields, path }: LocatedMapping, names: readonly string[]): FieldError[] {
  const blank = names.filter((name) => name in fields && isBlank(fields[name]));
  return blank.map((name) => ({ path: [...path, name], message: BLANK }));
}

/** Finds requirements such as `env!=`, which excludes only what has an empty `env` label, and so next to nothing. */
function findBlankExclusions(
  requirements: readonly LabelRequirement[] | undefined,
  path: FieldPath,
  what: string,
): FieldError[] {
  const blank = requirements?.filter(({ operator, values }) => operator === 'NotIn' && values?.includes('')) ?? [];
  return blank.map(({ key }) => ({
    path,
    message: `excludes a blank value of ${key}, and so would let nearly every ${what} through: fill it in, or take it out`,
  }));
}

function findBlankFilters(selector: LocatedMapping): FieldError[] {
  const { fields, path } = selector;
  const differsFromBlank = locateItems(selector, 'labelFilters').filter(
    (filter) => filter.fields.operation === 'Different' && !filter.fields.value,
  );
  const namespaceLabels = selectorStringSchema.safeParse(fields.namespaceSelector).data;
  return [
    ...findBlankFields(selector, FILTERS),
    ...differsFromBlank.map((filter) => ({ path: [...filter.path, 'value'], message: BLANK })),
    ...findBlankExclusions(labelSelectorSchema.safeParse(fields.selector).data, [...path, 'selector'], 'object'),
    ...findBlankExclusions(namespaceLabels, [...path, 'namespaceSelector'], 'namespace'),
  ];
}

function findIgnoredLabelValues(selector: LocatedMapping): FieldError[] {
  return locateItems(selector, 'labelFilters').flatMap(({ fields: { operation, value }, path }) => {
    if (!value || (operation !== 'Has' && operation !== 'DoesNotHave')) return [];
    const advice = `use ${operation === 'Has' ? 'Equal' : 'Different'} to compare the value, or take it out`;
    return { path: [...path, 'value'], message: `would be ignored, since ${operation} tests only the key: ${advice}` };
  });
}

function findUnfilteredSelector({ fields, path }: LocatedMapping, verb: string): FieldError[] {
  if (fields.all === true || FILTERS.some((filter) => filter in fields)) return [];
  const advice = 'add a namespace, a name, a label filter or a script, or set all: true if you mean all of them';
  return [
    { path, message: `has no filter, and so would ${verb} every ${fields.kind as string} in the cluster: ${advice}` },
  ];
}

export function allowsAllNamespaces({ spec }: JsonObject): boolean {
  return isJsonObject(spec) && spec.allNamespaces === true;
}

/** Whether a definition that writes may write only inside its `metadata.namespace`. */
export function isConfinedToNamespace({ namespace, document, writes }: Definition): boolean {
  const isOurKind = typeof document.apiVersion === 'string' && document.apiVersion.startsWith('moonsieve.dev/');
  // The namespace of a set with sources says where those are, and so has an effect of its own.
  const hasSources = writes?.type === 'SyncSet' && Boolean(writes.policyRefs ?? writes.secretMappings);
  return isOurKind && namespace !== undefined && !allowsAllNamespaces(document) && !hasSources;
}

/**
 * Finds what a definition would write outside its `metadata.namespace`, which a reader takes for a boundary, as it is
 * in kubectl.
 */
function findWritesOutsideNamespace(definition: Definition, selectionFields: LocatedMapping): FieldError[] {
  const { namespace, spec, writes } = definition;
  if (!writes || !isConfinedToNamespace(definition)) return [];
  const buildFault = (path: FieldPath, harm: string): FieldError => ({
    path: [...path, 'namespace'],
    message: `is not ${namespace}, and metadata.namespace does not confine a write, so this would ${harm}: set it to ${namespace}, take metadata.namespace out, or set spec.allNamespaces: true`,
  });
  if (writes.type === 'SyncSet') {
    const refs = [
      ...(writes.resources ?? []).map((it, index) => ({
        ref: toObjectRef(it),
        path: ['spec', 'resources', index, 'metadata'],
      })),
      ...(writes.patches ?? []).map((ref, index) => ({ ref, path: ['spec', 'patches', index] })),
    ];
    const outside = refs.filter(({ ref }) => (ref.kind === 'Namespace' ? ref.name : ref.namespace) !== namespace);
    return outside.map(({ ref, path }) => buildFault(path, `write to ${describeObject(ref)}`));
  }
  const { operation } = writes;
  if ('address' in operation || 'template' in operation) {
    const written = 'address' in operation ? operation.address : toObjectRef(operation.template);
    return written.namespace === namespace ? [] : [buildFault(['spec', 'kube'], `write outside ${namespace}`)];
  }
  if (spec.namespaces?.every((it) => it === namespace)) return [];
  return locateItems(selectionFields, 'resourceSelectors').flatMap(({ fields, path }) =>
    fields.namespace === namespace && !fields.namespaceSelector
      ? []
      : buildFault(path, `reach each ${fields.kind as string} outside ${namespace}`),
  );
}

function findBlankClusterSelector({ clusterSelector }: Definition, { fields, path }: LocatedMapping): FieldError[] {
  const field = 'clusterDeploymentSelector' in fields ? 'clusterDeploymentSelector' : 'clusterSelector';
  const written = fields[field];
  const hasNull = isJsonObject(written) && Object.values(written).some((part) => part === undefined);
  if (clusterSelector?.length !== 0 || !(typeof written === 'string' || hasNull)) {
    return findBlankExclusions(clusterSelector, [...path, field], 'cluster');
  }
  const message = `is blank, and so would write to every registered cluster: fill it in, or write ${field}: {} if you mean all of them`;
  return [{ path: [...path, field], message }];
}

function findFaults(definition: Definition): FieldError[] {
  const { kind, document, spec: selection, writes } = definition;
  const root: LocatedMapping = { fields: document, path: [] };
  const spec = locate(root, 'spec') ?? root;
  const selectionFields = locate(spec, 'resourcePolicySet') ?? locate(spec, 'when') ?? spec;
  const isOneSelector = 'kind' in selectionFields.fields;
  const selectors = isOneSelector ? [selectionFields] : locateItems(selectionFields, 'resourceSelectors');
  const lookups = locateLookups(selectionFields);
  const blankNamespaces = findBlankFields('namespaces' in spec.fields ? spec : selectionFields, ['namespaces']);
  // Sveltos' and k8s-cleaner's kinds keep their upstream meaning for as long as they only read.
  if (!writes) {
    return kind === 'Selection'
      ? [...blankNamespaces, ...[...selectors, ...lookups].flatMap(findIgnoredLabelValues)]
      : [];
  }

  const isNarrowed = selection.namespaces?.every((pattern) => /[^*]/.test(pattern));
  const writesToAllSelected = writes.type === 'Action' && !selection.aggregatedSelection && !isNarrowed;
  const verb = writes.type === 'Action' && writes.operation.verb === 'DeleteMatches' ? 'delete' : 'change';
  return [
    ...blankNamespaces,
    ...[...selectors, ...lookups].flatMap(findBlankFilters),
    ...findBlankFields(selectionFields, ['aggregatedSelection']),
    ...[...selectors, ...lookups].flatMap(findIgnoredLabelValues),
    ...(writesToAllSelected ? selectors.flatMap((selector) => findUnfilteredSelector(selector, verb)) : []),
    ...findWritesOutsideNamespace(definition, selectionFields),
    ...findBlankClusterSelector(definition, spec),
  ];
}

/** Throws Invalid if the definition must not run. Each line says what would have happened, and how to ask for that. */
export function guardDefinition(definition: Definition, origin: Origin): void {
  const faults = findFaults(definition);
  if (faults.length > 0) throw createInvalidError(faults, origin);
}
