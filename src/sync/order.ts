import { findDefinedKinds, formatGroupKind } from '../model/crds.ts';
import { groupBy } from '../model/groups.ts';
import { compareText } from '../model/json.ts';
import { type KubeObject, type ObjectRef, objectKey, toObjectRef } from '../model/object.ts';
import { DEPENDS_ON, getAnnotation } from './annotations.ts';

/** Within a layer: what others commonly need comes first, and what could refuse them comes last. */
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

export interface Node {
  /** Its `objectKey`. */
  key: string;
  ref: ObjectRef;
  object: KubeObject;
  /** Its Namespace, its CRD and what it `depends-on`, as far as they are among the objects. */
  needs: Node[];
}

export interface Order {
  /** Every object. Those of one stage may be applied at the same time, and need only those of earlier stages. */
  stages: Node[][];
  /** Unusable `depends-on` entries, which the stages ignore. Objects in or behind a cycle are in the last stages. */
  faults: { ref: ObjectRef; message: string }[];
}

function link(nodes: Map<string, Node>, faults: Order['faults']): void {
  const kinds = findDefinedKinds([...nodes.values()].map(({ object }) => object));
  for (const node of nodes.values()) {
    const { ref, object } = node;
    const crd = kinds.get(formatGroupKind(ref))?.crd;
    const needs = [
      nodes.get(objectKey({ apiVersion: 'v1', kind: 'Namespace', name: ref.namespace ?? '' })),
      crd && nodes.get(objectKey(toObjectRef(crd))),
    ];
    const entries = (getAnnotation(object, DEPENDS_ON) ?? '').split(',').map((entry) => entry.trim());
    for (const [index, entry] of entries.filter(Boolean).entries()) {
      const [valid, group = '', namespace, kind = '', name = ''] = REFERENCE.exec(entry) ?? [];
      const needed = nodes.get(objectKey({ apiVersion: `${group}/`, kind, namespace, name }));
      const fault = valid ? 'is not in the set' : 'is neither GROUP/KIND/NAME nor GROUP/namespaces/NAMESPACE/KIND/NAME';
      // The entry is not quoted, since the object may come from a Secret.
      if (!needed) faults.push({ ref, message: `entry ${index + 1} of its ${DEPENDS_ON} ${fault}` });
      needs.push(needed);
    }
    node.needs = [...new Set(needs)].filter((needed) => needed !== undefined);
  }
}

/** Where a kind stands among objects that do not need each other. */
export function getKindRank(kind: string): number {
  return KIND_ORDER.indexOf(KIND_ORDER.includes(kind) ? kind : '*');
}

function stagesOf(layer: Node[]): Node[][] {
  const rank = ({ ref }: Node): number => getKindRank(ref.kind);
  const sorted = layer.toSorted((a, b) => rank(a) - rank(b) || compareText(a.key, b.key));
  return [...groupBy(sorted, rank).values()];
}

/** For each node that something needs, the nodes that need it. */
export function dependentsOf(nodes: readonly Node[]): (needed: Node) => Node[] {
  const edges = groupBy(
    nodes.flatMap((node) => node.needs.map((needed) => ({ node, needed }))),
    ({ needed }) => needed,
  );
  return (needed) => edges.get(needed)?.map(({ node }) => node) ?? [];
}

/** The order in which to apply distinct objects. They are deleted in its reverse. */
export function planApplyOrder(objects: readonly KubeObject[]): Order {
  const nodes = objects.map(
    (object): Node => ({ key: objectKey(toObjectRef(object)), ref: toObjectRef(object), object, needs: [] }),
  );
  const faults: Order['faults'] = [];
  link(new Map(nodes.map((node) => [node.key, node])), faults);

  const dependents = dependentsOf(nodes);
  const unmet = new Map(nodes.map((node) => [node, node.needs.length]));
  const stages: Node[][] = [];
  for (let layer = nodes.filter(({ needs }) => needs.length === 0); layer.length > 0; ) {
    stages.push(...stagesOf(layer));
    for (const node of layer) unmet.delete(node);
    layer = layer.flatMap(dependents).filter((node) => {
      unmet.set(node, (unmet.get(node) ?? 0) - 1);
      return unmet.get(node) === 0;
    });
  }
  for (const { ref } of unmet.keys())
    faults.push({ ref, message: `its dependencies form a cycle: check ${DEPENDS_ON}` });
  return { stages: [...stages, ...stagesOf([...unmet.keys()])], faults };
}
