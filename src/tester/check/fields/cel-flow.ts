import type { Expr } from '@bufbuild/cel-spec/cel/expr/syntax_pb.js';
import { parseRule } from '../../../engine/child/cel/parser.ts';
import { indexLines } from '../../../model/origin.ts';
import type { FieldUses } from './field-uses.ts';
import { ANY_SCALAR, ANYTHING, createTable, filterValues, Heap, NOTHING, unite, type Values } from './heap.ts';

// Follows `resource` through a CEL rule that is known to compile, to find the fields that the rule reads.

/** These read the field or item that their second argument names. `@has` is the macro `has`. */
const ACCESSORS = ['_._', '_.?_', '@index', '@optionalIndex', '@has'];

export function findCelFieldUses(rule: string, resource: Values): FieldUses {
  const heap = new Heap();
  const locateOffset = indexLines('', rule);

  function evaluate(expr: Expr | undefined, scope: ReadonlyMap<string, Values>): Values {
    if (!expr) return ANYTHING;
    const { case: type, value: node } = expr.exprKind;
    const evaluateAll = (list: (Expr | undefined)[]): Values[] => list.map((it) => evaluate(it, scope));
    switch (type) {
      case 'identExpr':
        return scope.get(node.name) ?? ANYTHING;
      case 'constExpr': {
        if (node.constantKind.case !== 'stringValue') return ANY_SCALAR;
        return new Set([{ type: 'string', text: node.constantKind.value, line: locateOffset(Number(expr.id)).line }]);
      }
      case 'listExpr':
        return new Set([createTable(unite(evaluateAll(node.elements)))]);
      case 'callExpr': {
        const [target = ANYTHING, first = ANYTHING, second = ANYTHING, third = ANYTHING] = evaluateAll([
          node.target,
          ...node.args,
        ]);
        if (ACCESSORS.includes(node.function)) return heap.read(first, second);
        if (node.function === '_?_:_') return unite([second, third]);
        // The macros `filter` and `map` build their lists with these two.
        if (node.function === '@newList') return NOTHING;
        if (node.function === '@append') return new Set([createTable(second)]);
        return node.function === 'value' ? target : ANYTHING;
      }
      case 'comprehensionExpr': {
        const range = evaluate(node.iterRange, scope);
        // A loop over a map or a struct gives its keys.
        const isList = filterValues(range, 'schema').every(({ shape }) => shape === 'list');
        const inner = new Map(scope).set(node.accuVar, evaluate(node.accuInit, scope));
        const step = evaluate(
          node.loopStep,
          new Map(inner).set(node.iterVar, isList ? heap.readItems(range) : ANYTHING),
        );
        return evaluate(node.result, inner.set(node.accuVar, unite([inner.get(node.accuVar) ?? ANYTHING, step])));
      }
      default:
        return ANYTHING;
    }
  }

  evaluate(parseRule(rule), new Map([['resource', resource]]));
  return heap.uses;
}
