import { celError } from '@bufbuild/cel';
import { type Expr, ExprSchema } from '@bufbuild/cel-spec/cel/expr/syntax_pb.js';
import { create, type MessageInitShape } from '@bufbuild/protobuf';
import { readLiteral } from './literals.ts';

// Builds the nodes of the syntax tree that @bufbuild/cel evaluates, and expands CEL's macros into such nodes. The id of
// a node is its offset in the rule, so an error's `exprId` gives its line. Internal names start with @, which a rule
// cannot write.

type ExprKind = MessageInitShape<typeof ExprSchema>['exprKind'];

const RESULT = '@result';

function buildNode(at: number, exprKind: ExprKind): Expr {
  return create(ExprSchema, { id: BigInt(at), exprKind });
}

export function buildName(at: number, name: string): Expr {
  return buildNode(at, { case: 'identExpr', value: { name } });
}

export function buildList(at: number, elements: Expr[]): Expr {
  return buildNode(at, { case: 'listExpr', value: { elements } });
}

export function buildCall(at: number, name: string, args: Expr[], target?: Expr): Expr {
  return buildNode(at, { case: 'callExpr', value: { function: name, args, target } });
}

export function buildLiteral(at: number, text: string): Expr {
  return buildNode(at, { case: 'constExpr', value: { constantKind: readLiteral(text, at) } });
}

function readVariable({ id, exprKind }: Expr, macro: string): string {
  if (exprKind.case !== 'identExpr') throw celError(`the first argument of ${macro}() must be a simple name`, id);
  return exprKind.value.name;
}

/**
 * Binds `name` to a value within `result`. The tree has no node for that, so it is the accumulator of an empty loop.
 */
function buildBinding(at: number, name: string, accuInit: Expr, result: Expr): Expr {
  const [iterRange, loopCondition, loopStep] = [buildList(at, []), buildLiteral(at, 'false'), buildName(at, name)];
  const value = { iterVar: '@unused', iterRange, accuVar: name, accuInit, loopCondition, loopStep, result };
  return buildNode(at, { case: 'comprehensionExpr', value });
}

/**
 * Expands `all`, `exists`, `exists_one`, `filter` or `map`. `first` and `second` are the arguments after the variable.
 */
function expandLoop(at: number, macro: string, iterRange: Expr, variable: Expr, first: Expr, second?: Expr): Expr {
  const call = (name: string, ...args: Expr[]): Expr => buildCall(at, name, args);
  const [accumulator, yes, one] = [buildName(at, RESULT), buildLiteral(at, 'true'), buildLiteral(at, '1')];
  const iterVar = readVariable(variable, macro);
  const buildLoop = (accuInit: Expr, loopStep: Expr, loopCondition = yes, result = accumulator): Expr =>
    buildNode(at, {
      case: 'comprehensionExpr',
      value: { iterVar, iterRange, accuVar: RESULT, accuInit, loopCondition, loopStep, result },
    });
  const guardWithFirst = (step: Expr): Expr => call('_?_:_', first, step, accumulator);
  switch (macro) {
    case 'all':
      return buildLoop(yes, call('_&&_', accumulator, first), call('@not_strictly_false', accumulator));
    case 'exists':
      return buildLoop(
        buildLiteral(at, 'false'),
        call('_||_', accumulator, first),
        call('@not_strictly_false', call('!_', accumulator)),
      );
    case 'exists_one':
      return buildLoop(
        buildLiteral(at, '0'),
        guardWithFirst(call('_+_', accumulator, one)),
        yes,
        call('_==_', accumulator, one),
      );
    case 'filter':
      return buildLoop(call('@newList'), guardWithFirst(call('@append', accumulator, variable)));
    default:
      return buildLoop(
        call('@newList'),
        second ? guardWithFirst(call('@append', accumulator, second)) : call('@append', accumulator, first),
      );
  }
}

/** Expands `or` or `orValue`, whose argument is evaluated only when the optional is empty. */
function expandDefault(at: number, macro: string, target: Expr, fallback: Expr): Expr {
  const optional = buildName(at, '@optional');
  const present = macro === 'or' ? optional : buildCall(at, 'value', [], optional);
  const choice = buildCall(at, '_?_:_', [buildCall(at, 'hasValue', [], optional), present, fallback]);
  return buildBinding(at, '@optional', target, choice);
}

function expandHas({ id, exprKind }: Expr): Expr {
  if (exprKind.case !== 'callExpr' || exprKind.value.function !== '_._') {
    throw celError('the argument of has() must end in a field, as in has(resource.spec)', id);
  }
  return buildCall(Number(id), '@has', exprKind.value.args);
}

/** Builds a call as it was written, or what it stands for if it is a macro. */
export function expandCall(at: number, name: string, args: Expr[], target?: Expr): Expr {
  const [first, second, third] = args as [Expr, Expr, Expr];
  switch (`${target ? '.' : ''}${name}/${args.length}`) {
    case 'has/1':
      return expandHas(first);
    case 'cel.bind/3':
      return buildBinding(at, readVariable(first, name), second, third);
    case '.or/1':
    case '.orValue/1':
      return expandDefault(at, name, target as Expr, first);
    case '.all/2':
    case '.exists/2':
    case '.exists_one/2':
    case '.filter/2':
    case '.map/2':
    case '.map/3':
      return expandLoop(at, name, target as Expr, first, second, third);
    default:
      return buildCall(at, name, args, target);
  }
}
