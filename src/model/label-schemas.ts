import { z } from 'zod';
import { type LabelRequirement, normaliseRequirements, takesValues } from './labels.ts';

// These schemas check labels, and read each way of writing a label selector into a list of Requirements.

const NAME = '[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';
const DNS_PART = '[a-z0-9](?:[-a-z0-9]*[a-z0-9])?';
const NAME_RULE = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end";

export const labelKeySchema = z
  .string()
  .regex(new RegExp(`^(?:(?=[^/]{1,253}/)${DNS_PART}(?:\\.${DNS_PART})*/)?${NAME}$`), {
    error: ({ input }) =>
      `${JSON.stringify(input)} is not a label key: use an optional DNS prefix and '/', then ${NAME_RULE}`,
  });

export const labelValueSchema = z.string().regex(new RegExp(`^(?:${NAME})?$`), {
  error: ({ input }) => `${JSON.stringify(input)} is not a label value: use ${NAME_RULE}`,
});

export const labelsSchema = z.record(labelKeySchema, labelValueSchema);

const OPERATORS = { Equal: 'In', Different: 'NotIn', Has: 'Exists', DoesNotHave: 'DoesNotExist' } as const;

/**
 * Reads a Sveltos LabelFilter. Has and DoesNotHave ignore `value`, so src/guard refuses one where that could do harm.
 */
export const labelFilterSchema = z
  .strictObject({
    key: labelKeySchema,
    operation: z.enum(['Equal', 'Different', 'Has', 'DoesNotHave']),
    value: labelValueSchema.default(''),
  })
  .transform(({ key, operation, value }): LabelRequirement => {
    const operator = OPERATORS[operation];
    return takesValues(operator) ? { key, operator, values: [value] } : { key, operator };
  });

const expressionSchema = z
  .strictObject({
    key: labelKeySchema,
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: z.array(labelValueSchema).default([]),
  })
  .refine(({ operator, values }) => takesValues(operator) === values.length > 0, {
    path: ['values'],
    error: 'In and NotIn need values; Exists and DoesNotExist take none',
  });

/** Reads a Kubernetes LabelSelector. */
export const labelSelectorSchema = z
  .strictObject({ matchLabels: labelsSchema.default({}), matchExpressions: z.array(expressionSchema).default([]) })
  .transform(({ matchLabels, matchExpressions }) =>
    normaliseRequirements([
      ...Object.entries(matchLabels).map(
        ([key, value]): LabelRequirement => ({ key, operator: 'In', values: [value] }),
      ),
      ...matchExpressions,
    ]),
  );

function parseTerm(term: string): LabelRequirement {
  const set = /^(\S+)\s+(in|notin)\s*\(([^()]*)\)$/.exec(term);
  if (set) {
    const [, key = '', word, values = ''] = set;
    return { key, operator: word === 'in' ? 'In' : 'NotIn', values: values.split(',').map((value) => value.trim()) };
  }
  const equality = /^([^=!]*)(==?|!=)(.*)$/s.exec(term);
  if (equality) {
    const [, key = '', sign, value = ''] = equality;
    return { key: key.trim(), operator: sign === '!=' ? 'NotIn' : 'In', values: [value.trim()] };
  }
  return term.startsWith('!')
    ? { key: term.slice(1).trim(), operator: 'DoesNotExist' }
    : { key: term, operator: 'Exists' };
}

/** Reads a selector as `kubectl -l` takes it: `env=prod,tier in (a,b),!legacy`. */
export const selectorStringSchema = z
  .string()
  .max(4096)
  .transform((text, context) => {
    const terms = text.trim() === '' ? [] : text.split(/,(?![^(]*\))/);
    const parsed = z.array(expressionSchema).safeParse(terms.map((term) => parseTerm(term.trim())));
    if (parsed.success) return normaliseRequirements(parsed.data);
    for (const { message } of parsed.error.issues) context.addIssue({ code: 'custom', message });
    return z.NEVER;
  });
