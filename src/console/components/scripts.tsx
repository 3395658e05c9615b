import type { JSX } from 'preact';
import type { Answer } from '../api.ts';
import { formatQuantity } from '../format.ts';
import type { Gap } from './gaps.tsx';
import { Card } from './page.tsx';

// Shows what a definition is made of: its parameters, and its scripts with the lines that fail.

type Definition = Answer<'definition'>;
type Script = NonNullable<Definition['scripts']>[number];

/** The groups are a comment, a string and a keyword. A token that spans lines is left plain. */
const LUA_TOKEN =
  /(--.*)|("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|\b(and|break|do|else|elseif|end|false|for|function|goto|if|in|local|nil|not|or|repeat|return|then|true|until|while)\b/;

const TOKEN_CLASSES = [undefined, 'comment', 'string', 'keyword'];

function highlightLua(line: string): (JSX.Element | string | undefined)[] {
  return line
    .split(LUA_TOKEN)
    .map((part, at) => (part && at % 4 ? <span class={TOKEN_CLASSES[at % 4]}>{part}</span> : part));
}

function Source({ script, errors, isFirst }: { script: Script; errors: Gap['errors']; isFirst: boolean }): JSX.Element {
  const { field, language, source, module, file, line: start, inline } = script;
  const lines = source.trimEnd().split('\n');
  const end = inline ? start : start + lines.length - 1;
  const own = errors.filter(
    (error) => error.file === file && error.line !== undefined && error.line >= start && error.line <= end,
  );
  return (
    <details class="script" open={isFirst || own.length > 0}>
      <summary>
        <code>{module ? `require("${module}")` : field}</code>{' '}
        <span class="note">
          {language === 'lua' ? 'Lua' : 'CEL'}, {formatQuantity(lines.length, 'line')}
        </span>{' '}
        {own.length > 0 && <span class="tag gap">fails</span>}
      </summary>
      <div class="source">
        {lines.map((text, at) => {
          // All the lines of an inline script are one line of its file, so its errors stand under the last.
          const number = inline ? start : start + at;
          const messages = new Set(own.filter(({ line }) => line === number).map(({ message }) => message));
          const isLast = !inline || at === lines.length - 1;
          return (
            <div class={messages.size > 0 ? 'line failing' : 'line'}>
              <span class="line-number">{(!inline || at === 0) && number}</span>
              <code>{language === 'lua' ? highlightLua(text) : text}</code>
              {isLast && [...messages].slice(0, 3).map((message) => <p>Error: {message}</p>)}
            </div>
          );
        })}
      </div>
    </details>
  );
}

export function ScriptsCard({
  definition,
  errors,
}: {
  definition: Definition;
  errors: Gap['errors'];
}): JSX.Element | null {
  const { type, scripts, selectors = [] } = definition;
  const parameters = Object.entries(definition.parameters ?? {});
  if (type !== 'Selection' && !scripts?.length && selectors.length === 0) return null;
  return (
    <Card title="Selectors and scripts">
      {selectors.length > 0 && <p>It reads {selectors.join('; ')}.</p>}
      {parameters.length > 0 && (
        <dl class="parameters" aria-label="Parameters">
          {parameters.map(([key, value]) => (
            <div key={key}>
              <dt>ms.params.{key}</dt>
              <dd>{JSON.stringify(value)}</dd>
            </div>
          ))}
        </dl>
      )}
      {!scripts && (
        <p class="muted">They are not shown, because this token may not read them or the definition is encrypted.</p>
      )}
      {scripts?.length === 0 && <p class="muted">It has no script, so every such object is a match.</p>}
      <div class="scripts">
        {scripts?.map((script, at) => (
          <Source key={at} script={script} errors={errors} isFirst={at === 0} />
        ))}
      </div>
    </Card>
  );
}

export function Warnings({ warnings }: Pick<Definition, 'warnings'>): JSX.Element | null {
  if (warnings.length === 0) return null;
  return (
    <Card title="Warnings">
      <ul class="objects">
        {warnings.map(({ message, clusters }) => (
          <li key={message}>
            {message} {clusters > 0 && <span class="muted">(on {formatQuantity(clusters, 'cluster')})</span>}
          </li>
        ))}
      </ul>
    </Card>
  );
}
