import { findDefinedKinds, formatGroupKind } from '../model/crds.ts';
import { groupBy } from '../model/group-by.ts';
import { compareText } from '../model/json.ts';
import { type KubeObject, type ObjectRef, objectKey, toObjectRef } from '../model/object.ts';
import { DEPENDS_ON_ANNOTATION, getAnnotation } from './annotations.ts';

// This file orders objects into stages by their dependencies: an object's Namespace, its CRD, and what its depends-on
// annotation names.

/**
 * This orders objects that do not depend on each other. Kinds that others commonly use come first, and a validating
 * webhook, which could refuse the others, comes last.
 */
const KIND_ORDER = [
  'Namespace',
  'ResourceQuota',
  'StorageClass',
  'CustomResourceDefinition',
  'MutatingWebhookConfiguration',
  'ServiceAccount',
  'Role',
  'ClusterRole',
  'RoleBinding',
  'ClusterRoleBinding',
  'ConfigMap',
  'Secret',
  'Service',
  'LimitRange',
  'PriorityClass',
  'Deployment',
  'StatefulSet',
  'CronJob',
  'PodDisruptionBudget',
  '*',
  'ValidatingWebhookConfiguration',
];

const REFERENCE = /^([^/]*)\/(?:namespaces\/([^/]+)\/)?([^/]+)\/([^/]+)$/;

/** One object in the dependency graph. */
export interface ObjectNode {
  /** The `objectKey` of the object. */
  key: string;
  ref: ObjectRef;
  object: KubeObject;
  /** The object's Namespace, its CRD and what its depends-on annotation names, if they are among the objects. */
  dependencies: ObjectNode[];
}

export interface ApplyOrder {
  /**
   * Every object is in one stage. Those of a stage may be applied at the same time, and depend only on earlier stages.
   */
  stages: ObjectNode[][];
  /**
   * The depends-on entries that cannot be used, and that the stages ignore. Objects that are in a cycle, or depend on
   * one, are put in the last stages.
   */
  faults: { ref: ObjectRef; message: string }[];
}

function linkDependencies(nodes: Map<string, ObjectNode>, faults: ApplyOrder['faults']): void {
  const kinds = findDefinedKinds([...nodes.values()].map(({ object }) => object));
  for (const node of nodes.values()) {
    const { ref, object } = node;
    const crd = kinds.get(formatGroupKind(ref))?.crd;
    const dependencies = [
      nodes.get(objectKey({ apiVersion: 'v1', kind: 'Namespace', name: ref.namespace ?? '' })),
      crd && nodes.get(objectKey(toObjectRef(crd))),
    ];
    const entries = (getAnnotation(object, DEPENDS_ON_ANNOTATION) ?? '').split(',').map((entry) => entry.trim());
    for (const [index, entry] of entries.filter(Boolean).entries()) {
      const [valid, group = '', namespace, kind = '', name = ''] = REFERENCE.exec(entry) ?? [];
      const dependency = nodes.get(objectKey({ apiVersion: `${group}/`, kind, namespace, name }));
      const fault = valid ? 'is not in the set' : 'is neither GROUP/KIND/NAME nor GROUP/namespaces/NAMESPACE/KIND/NAME';
      // The entry is not quoted, since the object may come from a Secret.
      if (!dependency) faults.push({ ref, message: `entry ${index + 1} of its ${DEPENDS_ON_ANNOTATION} ${fault}` });
      dependencies.push(dependency);
    }
    node.dependencies = [...new Set(dependencies)].filter((dependency) => dependency !== undefined);
  }
}

/** Returns the position of a kind in the order of objects that do not depend on each other. */
export function getKindRank(kind: string): number {
  return KIND_ORDER.indexOf(KIND_ORDER.includes(kind) ? kind : '*');
}

function splitByKind(layer: ObjectNode[]): ObjectNode[][] {
  const getRank = ({ ref }: ObjectNode): number => getKindRank(ref.kind);
  const sorted = layer.toSorted((a, b) => getRank(a) - getRank(b) || compareText(a.key, b.key));
  return [...groupBy(sorted, getRank).values()];
}

/** Returns a function that lists the nodes that depend on a given node. */
export function indexDependents(nodes: readonly ObjectNode[]): (dependency: ObjectNode) => ObjectNode[] {
  const edges = groupBy(
    nodes.flatMap((node) => node.dependencies.map((dependency) => ({ node, needed: dependency }))),
    ({ needed: dependency }) => dependency,
  );
  return (dependency) => edges.get(dependency)?.map(({ node }) => node) ?? [];
}

/** Returns the order in which to apply distinct objects. They are deleted in the reverse order. */
export function planApplyOrder(objects: readonly KubeObject[]): ApplyOrder {
  const nodes = objects.map(
    (object): ObjectNode => ({
      key: objectKey(toObjectRef(object)),
      ref: toObjectRef(object),
      object,
      dependencies: [],
    }),
  );
  const faults: ApplyOrder['faults'] = [];
  linkDependencies(new Map(nodes.map((node) => [node.key, node])), faults);

  const listDependents = indexDependents(nodes);
  const unmet = new Map(nodes.map((node) => [node, node.dependencies.length]));
  const stages: ObjectNode[][] = [];
  for (let layer = nodes.filter(({ dependencies }) => dependencies.length === 0); layer.length > 0; ) {
    stages.push(...splitByKind(layer));
    for (const node of layer) unmet.delete(node);
    layer = layer.flatMap(listDependents).filter((node) => {
      unmet.set(node, (unmet.get(node) ?? 0) - 1);
      return unmet.get(node) === 0;
    });
  }
  for (const { ref } of unmet.keys())
    faults.push({ ref, message: `its dependencies form a cycle: check ${DEPENDS_ON_ANNOTATION}` });
  return { stages: [...stages, ...splitByKind([...unmet.keys()])], faults };
}
