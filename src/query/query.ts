import type { Engine, SelectOptions } from '../engine/engine.ts';
import { buildResult, toFailure, toResultIdentity } from '../model/build-result.ts';
import type { ClusterRef } from '../model/cluster.ts';
import type { Definition } from '../model/definition.ts';
import { groupBy } from '../model/group-by.ts';
import { hashSelection } from '../model/hash.ts';
import type { LabelRequirement } from '../model/labels.ts';
import type { QueryMatch, QueryResult } from '../model/query-result.ts';
import { describeFailure, type Match, type Result, type ScriptFailure } from '../model/result.ts';
import type { Selector } from '../model/selection.ts';
import type { Source } from '../model/source.ts';
import { formatGroupKind, type TypeQuery } from '../model/type-match.ts';
import { MASK } from '../secrets/masking.ts';
import { addMaskedCopies } from './masked-copies.ts';
import { buildQueryScript, checkExpression, type Expression, type QueryScript, readColumnValues } from './script.ts';

// `moonsieve query` asks a question without a policy file. This file makes a Selection of that question, runs it on the
// engine as any other, and gives each match the values of the columns.

/** A kind that a resource name stands for. */
export interface QueriedType extends TypeQuery {
  namespaced: boolean;
}

export interface QueryOptions {
  where?: string;
  columns: readonly { name: string; lua: string }[];
  namespace?: string;
  labels?: LabelRequirement[];
}

/** A question whose expressions have been checked. The types are given for each cluster, since each has its own. */
export class Query {
  readonly #engine: Engine;
  readonly #options: QueryOptions;
  readonly #expressions: readonly Expression[];
  /** Without an expression there is no script, and a cluster sends only the objects' metadata. */
  readonly #script: QueryScript | undefined;

  private constructor(
    engine: Engine,
    options: QueryOptions,
    expressions: Expression[],
    script: QueryScript | undefined,
  ) {
    this.#engine = engine;
    this.#options = options;
    this.#expressions = expressions;
    this.#script = script;
  }

  /** Throws Invalid, naming the flag, if an expression cannot be run. */
  static async compile(engine: Engine, options: QueryOptions): Promise<Query> {
    const where = options.where === undefined ? undefined : { flag: '--where', lua: options.where };
    const columns = options.columns.map(({ name, lua }) => ({ flag: `--column ${name}`, lua }));
    const expressions = [where ?? [], columns].flat();
    for (const expression of expressions) await checkExpression(engine, expression);
    const script = expressions.length > 0 ? buildQueryScript(where, columns) : undefined;
    return new Query(engine, options, expressions, script);
  }

  /** Returns a warning for each field that an expression reads, and that the built-in schema of no type has. */
  async listUnknownFields(types: readonly QueriedType[]): Promise<string[]> {
    if (!this.#script || types.length === 0) return [];
    const { listUnknownFields } = await import('./lint.ts');
    return listUnknownFields(this.#engine, this.toDefinition(types), this.#expressions);
  }

  /** Returns the Selection that the query is for these types. */
  toDefinition(types: readonly QueriedType[]): Definition {
    const { namespace, labels } = this.#options;
    // As in kubectl, a namespace says nothing about a cluster-scoped kind, and what is being deleted is still listed.
    const resourceSelectors = Array.from(
      groupBy(types, formatGroupKind).values(),
      ([{ namespaced, ...type }]): Selector => ({
        ...type,
        namespace: namespaced ? namespace : undefined,
        labels,
        includeDeletingResources: true,
        evaluate: this.#script?.script,
      }),
    );
    const spec = { resourceSelectors };
    return { kind: 'Selection', name: 'query', spec, hash: hashSelection(spec, undefined), document: {} };
  }

  async run(
    types: readonly QueriedType[],
    cluster: ClusterRef,
    source: Source,
    options: SelectOptions,
  ): Promise<QueryResult> {
    const listed = this.#options.columns.length > 0 ? addMaskedCopies(source) : source;
    const [evaluation] = await this.#engine.evaluate([this.toDefinition(types)], cluster, listed, options);
    const { matches, unconfirmedMatches, ...result } = this.#nameFlags(evaluation?.toResult() as Result);
    return {
      ...result,
      ...(matches && { matches: matches.map((match) => this.#addColumns(match)) }),
      ...(unconfirmedMatches && { unconfirmedMatches: unconfirmedMatches.map((match) => this.#addColumns(match)) }),
    };
  }

  /** Returns the result for a cluster on which the query could not be started. */
  toFailedResult(cluster: ClusterRef, error: unknown): QueryResult {
    return buildResult(toResultIdentity(this.toDefinition([]), cluster), toFailure(error));
  }

  #addColumns({ message = '[]', ...match }: Match): QueryMatch {
    const values = readColumnValues(message);
    const entries = this.#options.columns.map(({ name }, index) => [name, values ? values[index] : MASK]);
    return { ...match, columns: Object.fromEntries(entries) };
  }

  /** The user has not seen the script, so its errors name a flag in place of a line. */
  #nameFlags(result: Result): Result {
    const nameFlag = (error: ScriptFailure): ScriptFailure => {
      const { file, line, ...rest } = error;
      return file === this.#script?.script.field ? { ...rest, file: this.#script.findFlag(line) ?? file } : error;
    };
    const [first] = result.errors;
    const { failureMessage } = result;
    return {
      ...result,
      errors: result.errors.map(nameFlag),
      ...(first && {
        failureMessage: failureMessage?.replace(describeFailure(first), () => describeFailure(nameFlag(first))),
      }),
    };
  }
}
